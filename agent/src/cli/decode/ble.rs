//! `umfeld decode ble`

use anyhow::{Result, bail, ensure};

use crate::{cli::output, sensors::bluetooth::Advertisement};

/// Print a BLE advertisement as one node
#[derive(clap::Args)]
pub struct Args {
    /// The advertising data, such as 0201060716d2fc4002ca09. Spaces, colons, commas and 0x are fine
    #[arg(required = true)]
    hex: Vec<String>,
}

pub fn run(args: Args) -> Result<()> {
    let node = Advertisement::parse(&pasted_hex(&args.hex.join(" "))?).node();
    let mut line = serde_json::to_vec(&node)?;
    line.push(b'\n');
    Ok(output::write(&line)?)
}

/// Hex as sniffers, logs and source code show it.
fn pasted_hex(text: &str) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let is_separator = |c: char| c.is_whitespace() || r#",:-_\[]{}()<>"'"#.contains(c);
    for word in text.split(is_separator) {
        let marked = ["0x", "0X", "x"].iter().find_map(|mark| word.strip_prefix(mark));
        let digits = marked.unwrap_or(word);
        if let Some(other) = digits.chars().find(|c| !c.is_ascii_hexdigit()) {
            bail!("not hex: {other:?} is no hex digit");
        }
        match digits.len() {
            1 if marked.is_some() => bytes.push(u8::from_str_radix(digits, 16)?),
            count if count % 2 == 1 => {
                bail!("not whole bytes: an odd number of hex digits in {word}")
            }
            _ => bytes.extend(hex::decode(digits)?),
        }
    }
    ensure!(!bytes.is_empty(), "no hex digits given");
    Ok(bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hex_reads_as_people_paste_it() {
        for text in [
            "02011a",
            "0x02011A",
            " 02 01\r\n\t1A ",
            "02:01:1a",
            "(0x) 02-01-1A",
            "{0x2, 0x01, 0X1a}",
            r"'\x02\x01\x1a'",
            "<0201 1a>",
        ] {
            assert_eq!(pasted_hex(text).unwrap(), [2, 1, 0x1a], "{text}");
        }
    }

    #[test]
    fn bad_hex_is_named() {
        for (text, message) in [("", "no hex"), ("0x", "no hex"), ("02 1 06", "odd"), ("02g1", "'g'"), ("0ä", "'ä'")]
        {
            let error = pasted_hex(text).unwrap_err().to_string();
            assert!(error.contains(message), "{text}: {error}");
        }
    }
}
