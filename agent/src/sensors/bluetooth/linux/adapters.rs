//! The adapters that the kernel has, and their radio switches.

use std::{fs, path::Path};

use crate::sensors::{State, Trouble, bluetooth::adapter_number};

/// The adapters that are not blocked, in order: all of them, or the `chosen` one. Never none.
pub fn usable(root: &Path, chosen: Option<&str>) -> Result<Vec<String>, Trouble> {
    let class = root.join("sys/class/bluetooth");
    // Connections are listed too, as `hci0:256`.
    let mut names: Vec<_> = entries(&class).filter(|name| adapter_number(name).is_some()).collect();
    names.sort_by_key(|name| adapter_number(name));
    if let Some(chosen) = chosen
        && !names.is_empty()
    {
        if !names.iter().any(|name| name == chosen) {
            let remedy = format!("plug it in, or set `adapter` to {}", names.join(" or "));
            return Err(Trouble::new(State::Absent, format!("no adapter {chosen} found"), remedy));
        }
        names = vec![chosen.into()];
    }
    let mut trouble = Trouble::no("Bluetooth adapter");
    names.retain(|name| block(&class, name).map(|block| trouble = block).is_none());
    if names.is_empty() { Err(trouble) } else { Ok(names) }
}

fn block(class: &Path, name: &str) -> Option<Trouble> {
    let adapter = class.join(name);
    let switch = adapter.join(entries(&adapter).find(|entry| entry.starts_with("rfkill"))?);
    let is_set = |kind| fs::read(switch.join(kind)).is_ok_and(|flag| flag.starts_with(b"1"));
    let (cause, remedy) = if is_set("hard") {
        ("a hardware switch", "turn on the machine's wireless switch, or Bluetooth in its firmware")
    } else if is_set("soft") {
        ("rfkill", "leave airplane mode, or run `rfkill unblock bluetooth`")
    } else {
        return None;
    };
    Some(Trouble::new(State::Blocked, format!("{name} is blocked by {cause}"), remedy))
}

fn entries(folder: &Path) -> impl Iterator<Item = String> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().into_string().ok())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blocked_adapters_are_passed_over_and_a_chosen_one_says_what_is_wrong() {
        let root = tempfile::tempdir().unwrap();
        let trouble = |chosen| usable(root.path(), chosen).unwrap_err().to_string();
        assert!(trouble(None).starts_with("absent: no Bluetooth adapter"));
        assert!(trouble(Some("hci0")).starts_with("absent: no Bluetooth adapter"));

        for (name, set) in [("hci0", "soft"), ("hci1", "hard"), ("hci10", "-"), ("hci2", "-"), ("hci2:256", "-")] {
            let switch = root.path().join("sys/class/bluetooth").join(name).join("rfkill7");
            fs::create_dir_all(&switch).unwrap();
            for kind in ["soft", "hard"] {
                fs::write(switch.join(kind), if kind == set { "1\n" } else { "0\n" }).unwrap();
            }
        }
        assert_eq!(usable(root.path(), None).unwrap(), ["hci2", "hci10"]);
        assert_eq!(usable(root.path(), Some("hci10")).unwrap(), ["hci10"]);
        assert!(trouble(Some("hci0")).starts_with("blocked: hci0 is blocked by rfkill"));
        assert!(trouble(Some("hci1")).contains("hardware switch"));
        assert!(trouble(Some("hci3")).contains("hci0 or hci1 or hci2 or hci10"));
    }
}
