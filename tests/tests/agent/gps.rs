//! GPS receivers.
