//! A client for the API of an Umfeld hub.

mod hub;
mod trust;

pub use hub::{Error, Hub};
pub use reqwest::Method;
pub use trust::{Trust, crypto};
pub use umfeld_model::api;
