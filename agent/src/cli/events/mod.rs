//! `umfeld subscribe` and `umfeld publish`

mod access;
pub mod publish;
pub mod subscribe;
