//! `cargo install`, unoptimised and with the checkout's build folder, so that dependencies are built once.

use std::{path::Path, process::Command};

use tempfile::tempdir;
use umfeld_tests::package::{in_repository, output_of};

const VERSION: &str = env!("CARGO_PKG_VERSION");

fn cargo(folder: &Path, arguments: &str) -> Command {
    let mut command = Command::new(env!("CARGO"));
    command.current_dir(folder).args(arguments.split(' '));
    command
}

fn installs_and_records(folder: &Path, install: &mut Command) {
    let target = Path::new(env!("CARGO_TARGET_TMPDIR")).parent().unwrap();
    output_of(install.args(["--debug", "--root", "installed", "--target-dir"]).arg(target));
    let mut umfeld = Command::new(folder.join("installed/bin/umfeld"));
    let record = output_of(umfeld.current_dir(folder).env("HOME", folder).args(["read", "memory", "--json"]));
    assert!(record.contains("total_bytes"), "{record}");
}

#[test]
#[ignore = "needs git, the crate registry and a few minutes"]
fn from_a_git_url() {
    let folder = tempdir().unwrap();
    let clone = folder.path().join("clone");
    output_of(Command::new("git").arg("clone").arg(in_repository("")).arg(&clone));
    let url = format!("file://{}", clone.display());
    installs_and_records(folder.path(), cargo(folder.path(), "install umfeld --git").arg(url));
}

#[test]
#[ignore = "needs the crate registry and a few minutes"]
fn from_the_packaged_crates() {
    let folder = tempdir().unwrap();
    let package =
        "package --allow-dirty --no-verify -p umfeld-model -p umfeld-journal -p umfeld-client -p umfeld --target-dir";
    output_of(cargo(&in_repository(""), package).arg(folder.path()));
    let mut install = cargo(folder.path(), &format!("install --path umfeld-{VERSION}"));
    for name in ["umfeld", "umfeld-model", "umfeld-journal", "umfeld-client"] {
        let unpacked = format!("{name}-{VERSION}");
        output_of(Command::new("tar").current_dir(&folder).args(["-xf", &format!("package/{unpacked}.crate")]));
        let own = if name == "umfeld" { &["build.rs", "hot.ld"][..] } else { &[] };
        for file in ["LICENSE-MIT", "LICENSE-APACHE", "README.md"].iter().chain(own) {
            assert!(folder.path().join(&unpacked).join(file).is_file(), "{name} lacks {file}");
        }
        if name != "umfeld" {
            install.args(["--config", &format!("patch.crates-io.{name}.path='{unpacked}'")]);
        }
    }
    // As the workspace has it, so that what is built already fits.
    install.args(["--config", "profile.dev.package.'*'.debug=false"]);
    installs_and_records(folder.path(), &mut install);
}
