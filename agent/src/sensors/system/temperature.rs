//! Temperatures, from the kernel's hardware monitors and thermal zones.

use std::{path::Path, time::Duration};

use umfeld_model::{Fields, Value};

use super::sysfs::{Blocking, attribute, entries, file_name};
use crate::sensors::{Key, Kind, Reading, Trouble};

pub const KIND: Kind = Kind {
    about: "The machine's thermometers, one node each.",
    every: Duration::from_secs(60),
    fastest: Duration::from_millis(100),
    keys: &[Key("max_c", "The highest of them")],
    node_keys: &[Key("name", "The chip or zone, and the input's label"), Key("temperature_c", "Its reading")],
    ..Kind::new("temperature", |_| Ok(Blocking::sensor(read)))
};

fn read(root: &Path) -> Result<Reading, Trouble> {
    let (mut found, mut chips) = (Vec::new(), Vec::new());
    for chip in entries(&root.join("sys/class/hwmon"))? {
        let name = attribute(&chip, "name").unwrap_or_else(|| file_name(&chip).to_owned());
        for file in entries(&chip)? {
            if let Some(input) = file_name(&file).strip_suffix("_input").filter(|input| input.starts_with("temp")) {
                let label = attribute(&chip, &format!("{input}_label")).unwrap_or_else(|| input.to_owned());
                found.push((format!("{name} {label}"), attribute::<f64>(&chip, file_name(&file))));
            }
        }
        chips.push(name);
    }
    for zone in entries(&root.join("sys/class/thermal"))? {
        // Most zones are monitors too, with underscores for hyphens.
        if let Some(name) = attribute::<String>(&zone, "type").filter(|name| !chips.contains(&name.replace('-', "_"))) {
            found.push((name, attribute(&zone, "temp")));
        }
    }

    // An input with nothing connected reads -128 or absolute zero.
    let found =
        found.into_iter().filter_map(|(name, millis)| Some((name, millis? / 1000.0))).filter(|&(_, c)| c > -100.0);
    let found: Vec<_> = found.collect();
    let hottest = found.iter().map(|&(_, c)| c).reduce(f64::max).ok_or_else(|| Trouble::no("thermometer"))?;
    let node =
        |(name, c): (String, f64)| Fields::from_iter([("name", name.into()), ("temperature_c", Value::rounded(c, 2))]);
    let mut reading = Reading::scan(found.into_iter().map(node).collect());
    reading.values.add("max_c", Value::rounded(hottest, 2));
    Ok(reading)
}

#[cfg(test)]
mod tests {
    use super::{super::root_with, *};

    #[test]
    fn each_thermometer_appears_once_and_unconnected_ones_not_at_all() {
        let root = root_with(&[
            ("sys/class/hwmon/hwmon0/name", "cpu_thermal\n"),
            ("sys/class/hwmon/hwmon0/temp1_input", "45500\n"),
            ("sys/class/hwmon/hwmon0/temp1_label", "Core 0\n"),
            ("sys/class/hwmon/hwmon0/temp2_input", "-128000\n"),
            ("sys/class/hwmon/hwmon0/fan1_input", "2000\n"),
            ("sys/class/thermal/thermal_zone0/type", "cpu-thermal\n"),
            ("sys/class/thermal/thermal_zone0/temp", "45500\n"),
            ("sys/class/thermal/thermal_zone1/type", "modem\n"),
            ("sys/class/thermal/thermal_zone1/temp", "-2250\n"),
            ("sys/class/thermal/cooling_device0/type", "Fan\n"),
        ]);
        let reading = read(root.path()).unwrap();
        assert_eq!(
            serde_json::to_string(&(reading.values, reading.nodes)).unwrap(),
            r#"[{"max_c":45.5},[{"name":"cpu_thermal Core 0","temperature_c":45.5},{"name":"modem","temperature_c":-2.25}]]"#
        );
    }
}
