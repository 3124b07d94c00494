//! The agent and the hub against the real programs that read their formats.

mod files;
mod history;
mod hub;
mod mqtt;
mod pages;
mod roaming;
mod schema;
mod services;
mod views;
