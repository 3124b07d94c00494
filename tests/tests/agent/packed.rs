//! The `packed` format from outside.
