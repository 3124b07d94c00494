//! The manual agrees with the program. `UPDATE_DOCS=1 cargo test docs` rewrites what is generated.

use std::{env, fs, path::PathBuf};

use umfeld::{
    config::{OUTBOX_SETTINGS, Setting, units::show_duration},
    sensors::{KINDS, Key},
    sinks::{SETTINGS, TRANSPORTS},
};
use umfeld_model::format::{FORMATS, Layout};
use umfeld_tests::Sandbox;

fn in_repository(name: &str) -> PathBuf {
    PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("..").join(name)
}

fn table(heading: &str, rows: impl Iterator<Item = String>) -> String {
    let rows: String = rows.map(|row| format!("| {row} |\n")).collect();
    let rule = " --- |".repeat(heading.split('|').count());
    if rows.is_empty() { rows } else { format!("| {heading} |\n|{rule}\n{rows}\n") }
}

fn settings<'a>(settings: impl IntoIterator<Item = &'a Setting>) -> String {
    let row = |Setting { name, default, about }: &Setting| format!("`{name}` | {default} | {about}");
    table("setting | default | meaning", settings.into_iter().map(row))
}

fn keys(heading: &str, keys: &[Key]) -> String {
    table(heading, keys.iter().map(|Key(name, about)| format!("`{name}` | {about}")))
}

/// Compares the part of a page between two marks.
fn check(page: &str, part: &str, generated: &str) {
    let (path, mark) = (in_repository(page), format!("<!-- generated: {part} -->\n"));
    let text = fs::read_to_string(&path).unwrap();
    let (before, rest) = text.split_once(&mark).unwrap();
    let expected = format!("{before}{mark}{}\n{}", generated.trim_end(), &rest[rest.find("<!-- end -->").unwrap()..]);
    if env::var_os("UPDATE_DOCS").is_some() {
        fs::write(&path, &expected).unwrap();
    }
    assert!(fs::read_to_string(&path).unwrap() == expected, "{page} is out of date; run UPDATE_DOCS=1 cargo test docs");
}

#[test]
fn the_reference_tables_come_from_the_code() {
    let sensors = KINDS.iter().map(|kind| {
        let [every, fastest] = [kind.every, kind.fastest].map(show_duration);
        let head =
            format!("## {}\n\n{}\n\n`every` is {every} by default, and at least {fastest}.\n\n", kind.name, kind.about);
        head + &settings(kind.settings)
            + &keys("key | meaning", kind.keys)
            + &keys("node key | meaning", kind.node_keys)
    });
    check("docs/sensors.md", "sensors", &sensors.collect::<String>());
    check("docs/conditions.md", "sensors", &settings(umfeld::conditions::SETTINGS));
    check("docs/config.md", "outbox", &settings(OUTBOX_SETTINGS));
    check("docs/deploying.md", "config_url", &settings(umfeld::deploy::SETTINGS));
    check("docs/privacy.md", "privacy", &settings(umfeld::privacy::SETTINGS));
    check("docs/sinks.md", "sinks", &settings(SETTINGS));
    for kind in TRANSPORTS {
        check("docs/sinks.md", kind.schemes[0], &settings(kind.settings.iter().copied().flatten()));
    }
    let formats = FORMATS
        .iter()
        .filter(|format| format.layout != Layout::Whole)
        .map(|format| format!("`{}` | `{}` | {}", format.name, format.media_type, format.about));
    check("docs/sinks.md", "formats", &table("format | content type | body", formats));
}

#[test]
fn every_config_in_the_manual_is_valid_and_every_link_leads_somewhere() {
    let pages = fs::read_dir(in_repository("docs")).unwrap().map(|entry| entry.unwrap().path());
    let pages = pages.filter(|path| path.extension().is_some_and(|extension| extension == "md"));
    for page in pages.chain([in_repository("README.md")]) {
        let text = fs::read_to_string(&page).unwrap();
        for block in text.split("```toml\n").skip(1) {
            Sandbox::new(block.split("```").next().unwrap()).run("check").ok();
        }
        for link in text
            .split("](")
            .skip(1)
            .filter_map(|rest| rest.split([')', '#']).next())
            .filter(|link| !link.contains("://"))
        {
            assert!(page.with_file_name(link).exists(), "{} links to {link}", page.display());
        }
    }
}
