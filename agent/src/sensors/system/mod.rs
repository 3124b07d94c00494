//! Sensors that read the kernel's files.

pub mod battery;
pub mod cpu;
pub mod disk;
pub mod iio;
pub mod load;
pub mod memory;
pub mod network;
mod proc_file;
pub mod sysfs;
pub mod temperature;

/// A root with these files, for tests.
#[cfg(test)]
fn root_with(files: &[(&str, &str)]) -> tempfile::TempDir {
    let root = tempfile::tempdir().unwrap();
    for (name, text) in files {
        let path = root.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }
    root
}
