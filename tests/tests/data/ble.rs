//! Public ble data.
