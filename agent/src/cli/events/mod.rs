//! `umfeld subscribe` and `umfeld publish`

pub mod access;
pub mod publish;
pub mod subscribe;
