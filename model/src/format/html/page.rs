//! The page from top to bottom.

use std::{
    cmp::Reverse,
    fmt::{self, Write},
};

use super::{
    MAP_SCRIPT, STYLE, escaped,
    findings::{Findings, MAX_MARKS, MAX_RADIOS},
    map::Map,
    moment, span,
};
use crate::{counted, geo::Point, grouped, printable};

const SCRIPT: &str = include_str!("page.js");
/// The browser applies these two and nothing else. A test names the new hash when one has changed.
const STYLE_HASH: &str = "sha256-kQ/9L0tFSsLR0VRyKuOWEIqYaiTP4+AH0sdg1gTPNQY=";
const SCRIPT_HASH: &str = "sha256-1BbvV7IPAMgYNQ9FwxEIrqIHrkhy5JZxDDSv3Tx57is=";

pub fn write(mut findings: Findings, out: &mut String) -> fmt::Result {
    findings.silences.finish();
    let (stretches, findings) = (findings.take_stretches(), &findings);
    let title = match findings.times {
        Some(_) => format!("Survey by {}", escaped(&findings.device)),
        None => "Survey".into(),
    };
    write!(
        out,
        r#"<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src '{STYLE_HASH}'; script-src '{SCRIPT_HASH}'; base-uri 'none'; form-action 'none'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title}</title>
<style>{STYLE}</style>
<h1>{title}</h1>
"#
    )?;
    let Some(times @ (from, until)) = findings.times else {
        return out.write_str("<p>There are no records.</p>\n</html>\n");
    };
    writeln!(out, "<p>{} to {}. All times are UTC.</p>", moment(from), moment(until))?;
    out.write_str("<noscript><p>The map's scale and the list of networks need JavaScript.</p></noscript>\n")?;
    totals(findings, &stretches, until.millis() - from.millis(), out)?;

    let map = findings.draw(&stretches, out)?;
    if map.is_none() {
        out.write_str("<p class=\"notice\">No record has a position, so there is no map.</p>\n")?;
    }
    marks(findings, out)?;
    out.write_str("<h2>Gaps</h2>\n")?;
    findings.silences.write(times, "<code>umfeld export --gaps</code>", out)?;
    radios(findings, map.as_ref(), out)?;
    let sensors: Vec<_> = findings
        .sensors
        .iter()
        .map(|(name, &count)| format!("<bdi>{}</bdi> {}", escaped(name), grouped(count)))
        .collect();
    writeln!(out, "<footer>{}: {}.</footer>", counted(findings.records, "record"), sensors.join(", "))?;
    // One file can import no other, so the module takes the place of the first line, which imports it.
    let script = SCRIPT.split_once('\n').unwrap_or_default().1;
    writeln!(out, "<script type=\"module\">{MAP_SCRIPT}{script}</script>\n</html>")
}

fn totals(findings: &Findings, stretches: &[Vec<Point>], millis: i64, out: &mut String) -> fmt::Result {
    let steps = stretches.iter().flat_map(|stretch| stretch.windows(2));
    let length = match steps.map(|pair| pair[0].metres_to(pair[1])).sum::<f64>().abs() {
        _ if stretches.is_empty() => "none".into(),
        metres @ ..1000.0 => format!("{metres:.0} m"),
        metres => format!("{:.1} km", metres / 1000.0),
    };
    let networks = findings.radios.keys().filter(|(sensor, _)| sensor == "wifi").count() as u64;
    let placed = (findings.scans_with_position * 100).checked_div(findings.scans);
    let totals = [
        ("Time", span(millis), String::new()),
        (
            "Track",
            length,
            format!("from {} {}", grouped(findings.fixes), if findings.fixes == 1 { "fix" } else { "fixes" }),
        ),
        ("Wi-Fi networks", grouped(networks), String::new()),
        ("Beacons and others", grouped(findings.radios.len() as u64 - networks), String::new()),
        ("Scans", grouped(findings.scans), placed.map_or(String::new(), |share| format!("{share}% with a position"))),
        ("Gaps", grouped(findings.silences.count), format!("{} unexplained", grouped(findings.silences.unexplained))),
    ];
    out.write_str("<dl>")?;
    for (name, figure, note) in totals {
        write!(out, "<div><dt>{name}<dd><b>{figure}</b> {note}</div>")?;
    }
    out.write_str("</dl>\n")
}

fn marks(findings: &Findings, out: &mut String) -> fmt::Result {
    if findings.marks.is_empty() {
        return Ok(());
    }
    out.write_str("<h2>Marks</h2>\n")?;
    if findings.mark_count > MAX_MARKS as u64 {
        writeln!(out, "<p>The first {} of {}.</p>", grouped(MAX_MARKS as u64), grouped(findings.mark_count))?;
    }
    out.write_str(r#"<div class="scroll" tabindex="0"><table id="marks"><thead><tr><th class="number">No.<th>Text<th>Time<th>Position<tbody>"#)?;
    for (number, (time, text, place)) in (1..).zip(&findings.marks) {
        let place = place.map_or("none".into(), position);
        writeln!(
            out,
            r#"<tr><td class="number">{number}<td class="prose">{}<td>{}<td>{place}"#,
            escaped(text),
            moment(*time)
        )?;
    }
    out.write_str("</table></div>\n")
}

/// The rows are data, of which `page.js` shows some: a browser takes too long over 50,000 of them.
fn radios(findings: &Findings, map: Option<&Map>, out: &mut String) -> fmt::Result {
    out.write_str("<h2>Networks and beacons</h2>\n")?;
    if findings.radios.is_empty() {
        let why = if findings.scans == 0 { "There are no scans." } else { "The scans name none." };
        return writeln!(out, "<p>{why}</p>");
    }
    if findings.has_more_radios {
        writeln!(out, "<p>Only the first {} are on this page.</p>", grouped(MAX_RADIOS as u64))?;
    }
    out.write_str(concat!(
        r#"<p><input id="search" type="search" placeholder="Search" aria-label="Search"> <output id="count"></output></p>"#,
        r#"<div class="scroll" tabindex="0"><table id="radios"><thead><tr><th><button>Name</button>"#,
        r#"<th class="number" aria-sort="descending"><button>dBm</button><th><button>Address</button><th><button>Sensor</button>"#,
        r#"<th><button>Kind</button><th class="number"><button>MHz</button><th class="number"><button>Heard</button>"#,
        r#"<th><button>First heard</button><th><button>Strongest at</button><tbody></table></div>"#,
        r#"<p><button id="more" hidden>Show more</button></p><script id="rows" type="application/json">["#
    ))?;
    let mut radios: Vec<_> = findings.radios.iter().collect();
    radios.sort_by_key(|(_, radio)| Reverse(radio.best.rssi_dbm));
    for (at, ((sensor, _), radio)) in radios.into_iter().enumerate() {
        let best = &radio.best;
        let [name, address, sensor, kind] =
            [&best.name, &best.address, sensor, &best.kind].map(|text| printable(text).to_string());
        let (place, spot) = (radio.place.map(position), radio.place.zip(map).map(|(place, map)| map.spot(place)));
        let row = (
            name,
            best.rssi_dbm,
            address,
            sensor,
            kind,
            best.freq_mhz,
            radio.sightings,
            moment(radio.first),
            place,
            spot,
        );
        // Only a `<` can end a script, or start a comment in it.
        let row = serde_json::to_string(&row).map_err(|_| fmt::Error)?.replace('<', "\\u003c");
        write!(out, "{}\n{row}", if at > 0 { "," } else { "" })?;
    }
    out.write_str("]</script>\n")
}

fn position(place: Point) -> String {
    format!("{:.6}, {:.6}", place.lat, place.lon)
}
