//! Has the linker put the code of a running agent in one place, as `hot.ld` lists it.
//!
//! Scattered, that code keeps half of the program resident, and each tick misses the TLB on
//! dozens of pages. The list only orders functions: one that is out of date costs some of the gain.

use std::{env, fs, path::Path, process::Command};

fn main() {
    println!("cargo::rerun-if-changed=hot.ld");
    let variable = |name| env::var(name).unwrap_or_default();
    let argument = format!("-Wl,-T,{}/hot.ld", variable("CARGO_MANIFEST_DIR"));
    if variable("PROFILE") != "release" || variable("CARGO_CFG_TARGET_OS") != "linux" {
        return;
    }

    // Not every linker takes such a script, so an empty program tries it first.
    let probe = Path::new(&variable("OUT_DIR")).join("probe.rs");
    fs::write(&probe, "fn main() {}").expect("cargo gives a folder to write in");
    let mut rustc = Command::new(variable("RUSTC"));
    rustc.arg(&probe).arg("-o").arg(probe.with_extension("")).args(["--target", &variable("TARGET")]);
    rustc.args(variable("CARGO_ENCODED_RUSTFLAGS").split('\x1f').filter(|flag| !flag.is_empty()));
    rustc.args(env::var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")));
    if rustc.arg(format!("-Clink-arg={argument}")).output().is_ok_and(|output| output.status.success()) {
        println!("cargo::rustc-link-arg-bins={argument}");
    }
}
