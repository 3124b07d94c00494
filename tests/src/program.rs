include!("../../agent/src/main.rs");
