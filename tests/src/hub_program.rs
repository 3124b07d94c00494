include!("../../hub/src/main.rs");
