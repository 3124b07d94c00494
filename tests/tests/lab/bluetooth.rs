//! The `bluetooth` sensor in the lab.
