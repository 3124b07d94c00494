//! Durations and sizes, as people write and read them.

pub use umfeld_model::{duration, show_duration};

/// Such as `256 MiB` or `2GB`; at least 64 KiB.
pub fn size(text: &str) -> Result<u64, String> {
    match text.trim().parse::<bytesize::ByteSize>() {
        Ok(size) if size.as_u64() >= 64 << 10 => Ok(size.as_u64()),
        Ok(_) => Err("the size must be at least \"64 KiB\"".into()),
        Err(_) => Err("not a size; write it like \"256 MiB\"".into()),
    }
}

pub fn show_size(bytes: u64) -> String {
    bytesize::ByteSize(bytes).display().iec().to_string()
}
