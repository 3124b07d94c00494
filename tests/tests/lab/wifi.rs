//! The `wifi` sensor in the lab.
