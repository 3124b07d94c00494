//! Real Wi-Fi walks in `packed`.
