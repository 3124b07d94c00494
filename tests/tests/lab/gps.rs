//! The `gps` sensor in the lab.
