//! Runs a test inside the radio lab: a virtual machine with a real kernel and virtual radios.

use std::{
    env,
    fs::{self, Permissions},
    os::unix::fs::PermissionsExt,
    process::Command,
    sync::{Mutex, PoisonError},
    thread,
};

use crate::{hub_program, sandbox::program};

/// The lab's unprivileged user and group.
pub const USER: u32 = 60100;

const INSIDE: &str = "UMFELD_IN_LAB";
const PASSED: &str = "the test ran to its end in the lab";

pub fn is_inside() -> bool {
    env::var_os(INSIDE).is_some()
}

/// Boots the lab with these `RADIO_LAB_` settings, and runs the calling test again in there, as
/// root. Only that second run calls `test`.
pub fn run(settings: &[(&str, &str)], test: impl FnOnce()) {
    if is_inside() {
        test();
        println!("{PASSED}");
        return;
    }
    // An emulated machine takes every core it can get.
    static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
    let _turn = ONE_AT_A_TIME.lock().unwrap_or_else(PoisonError::into_inner);

    // Copies, because the lab's user may not be able to reach the build folder.
    let folder = tempfile::Builder::new().permissions(Permissions::from_mode(0o755)).tempdir().unwrap();
    let (tests, umfeld) = (folder.path().join("tests"), folder.path().join("umfeld"));
    fs::copy(env::current_exe().unwrap(), &tests).unwrap();
    fs::copy(program(), &umfeld).unwrap();

    let output = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/radio-lab/radio-lab"))
        .env("RADIO_LAB_TIMEOUT", "900")
        .envs(settings.iter().map(|(name, value)| (format!("RADIO_LAB_{name}"), value)))
        .args(["env", &format!("{INSIDE}=1"), &format!("UMFELD_BIN={}", umfeld.display())])
        .arg(format!("UMFELD_HUB_BIN={}", hub_program().display()))
        .arg(&tests)
        .args(["--ignored", "--nocapture", "--exact", thread::current().name().unwrap()])
        .current_dir(folder.path())
        .output()
        .unwrap();
    let said = [output.stdout, output.stderr].map(|text| String::from_utf8_lossy(&text).into_owned()).concat();
    assert!(output.status.success() && said.contains(PASSED), "in the lab ({}):\n{said}", output.status);
    print!("{said}");
}

/// Runs a shell script in the lab, and gives what it printed. A job that it leaves behind must let go of its output.
#[track_caller]
pub fn sh(script: &str) -> String {
    assert!(is_inside(), "this would change the real machine");
    let output = Command::new("timeout").args(["-k5", "90", "bash", "-ec", script]).output().unwrap();
    assert!(output.status.success(), "{script}: {output:?}");
    String::from_utf8_lossy(&output.stdout).into()
}
