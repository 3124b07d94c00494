//! Public nmea data.
