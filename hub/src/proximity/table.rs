//! Rules as CSV, with one row for each item.

use std::{collections::HashMap, io::Read};

use csv::{ByteRecord, ReaderBuilder};
use encoding_rs_io::DecodeReaderBytesBuilder;
use umfeld_model::{
    Text,
    content::{Draft, Id, Item, Kind, Rule},
    filter::Filter,
    format::cell,
};

use crate::{Hub, Refusal, access::Client, refusal::Result};

const COLUMNS: [&str; 11] =
    ["id", "owner", "node", "place", "where", "nearest", "active", "type", "data", "created", "modified"];
/// How many lines may stand above the names of the columns.
const TITLE_LINES: usize = 20;

/// A rule's id and owner, if it names them, and what it says.
type Given = (Option<Id>, Option<Text>, Draft);

/// The mark tells a spreadsheet that it is UTF-8.
pub fn head() -> Vec<u8> {
    format!("\u{feff}{}\r\n", COLUMNS.join(",")).into()
}

pub fn write(Rule { id, owner, created, modified, draft }: &Rule, out: &mut Vec<u8>) {
    let text = |text: &Option<Text>| text.as_deref().unwrap_or_default().to_owned();
    for item in &draft.items {
        // The letter keeps a spreadsheet from taking the id for a number.
        let cells = [
            format!("r{id}"),
            owner.to_string(),
            text(&draft.node),
            text(&draft.place),
            draft.filter.as_ref().map(ToString::to_string).unwrap_or_default(),
            draft.nearest.to_string(),
            draft.active.to_string(),
            item.kind.name().into(),
            item.data.clone(),
            created.to_string(),
            modified.to_string(),
        ];
        for text in cells {
            if !text.is_empty() {
                cell::write(text.as_bytes(), b',', out);
            }
            out.push(b',');
        }
        out.pop();
        out.extend_from_slice(b"\r\n");
    }
}

/// Where each of [`COLUMNS`] is.
struct Columns([Option<usize>; COLUMNS.len()]);

impl Columns {
    /// `None` unless the row names the columns.
    fn of(row: &ByteRecord) -> Option<std::result::Result<Self, String>> {
        let names = Vec::from_iter(row.iter().map(|name| String::from_utf8_lossy(name).trim().to_lowercase()));
        let columns = Self(COLUMNS.map(|column| names.iter().position(|name| name == column)));
        let is_stray = |(at, name): &(usize, &String)| !name.is_empty() && !columns.0.contains(&Some(*at));
        ["type", "data"].iter().all(|column| names.iter().any(|name| name == column)).then(|| {
            match names.iter().enumerate().find(is_stray) {
                Some((_, name)) => {
                    Err(format!("the column {name:.40?} is unknown or there twice; there are {}", COLUMNS.join(", ")))
                }
                None => Ok(Self(columns.0)),
            }
        })
    }

    fn read(&self, row: &ByteRecord) -> std::result::Result<Given, String> {
        if row.iter().enumerate().any(|(at, cell)| !cell.trim_ascii().is_empty() && !self.0.contains(&Some(at))) {
            return Err("it has a cell in no column; text that holds the separator needs quotes".into());
        }
        let cells = self
            .0
            .map(|at| String::from_utf8(cell::read(at.and_then(|at| row.get(at)).unwrap_or_default().trim_ascii())));
        let cells = cells
            .into_iter()
            .collect::<std::result::Result<Vec<_>, _>>()
            .map_err(|_| "it is not UTF-8; save the file as \"CSV UTF-8\"")?;
        let [id, owner, node, place, filter, nearest, active, kind, data, ..] = &cells[..] else {
            unreachable!("one for each column")
        };
        let given = |text: &String| (!text.is_empty()).then(|| Text::from(text));
        let flag = |text: &String, default| match text.to_lowercase().as_str() {
            "" => Ok(default),
            "true" | "yes" | "1" | "wahr" | "ja" => Ok(true),
            "false" | "no" | "0" | "falsch" | "nein" => Ok(false),
            _ => Err(format!("{text:.40?} is neither true nor false")),
        };
        let kinds = || format!("{kind:.40?} is no type; there are {}", Kind::ALL.map(Kind::name).join(", "));
        let kind = Kind::ALL.into_iter().find(|known| known.name().eq_ignore_ascii_case(kind)).ok_or_else(kinds)?;
        let filter = given(filter)
            .map(|text| text.parse::<Filter>().map(Box::new))
            .transpose()
            .map_err(|error| error.problem)?;
        let (nearest, active, items) =
            (flag(nearest, false)?, flag(active, true)?, vec![Item { kind, data: data.clone() }]);
        let draft = Draft { node: given(node), place: given(place), filter, nearest, active, items }.checked()?;
        Ok((given(id).map(|id| id.trim_start_matches(['r', 'R']).parse()).transpose()?, given(owner), draft))
    }
}

/// Each rule with its first line. Rows with one id are one rule, and so are alike rows without one.
fn read(file: &[u8]) -> std::result::Result<Vec<(u64, Given)>, String> {
    let mut text = Vec::new();
    let decoded =
        DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(file).read_to_end(&mut text);
    decoded.map_err(|error| error.to_string())?;
    text.extend_from_slice(b"\n\0\n");
    let table = b",;\t|".iter().find_map(|&delimiter| {
        let mut rows = ReaderBuilder::new()
            .delimiter(delimiter)
            .has_headers(false)
            .flexible(true)
            .from_reader(&text[..])
            .into_byte_records();
        let columns = rows.by_ref().take(TITLE_LINES).find_map(|row| Columns::of(&row.ok()?))?;
        Some((columns, rows))
    });
    let (columns, rows) = table.ok_or("no line at the start names the columns, as in: node,type,data")?;
    let (columns, mut rules, mut places) = (columns?, Vec::<(u64, Given)>::new(), HashMap::new());
    let (mut line, mut counted) = (1, 0);
    for row in rows.flatten().filter(|row| row.iter().any(|cell| !cell.trim_ascii().is_empty())) {
        // The reader's own count is off where lines end in CRLF.
        let start = row.position().map_or(counted, |position| position.byte() as usize);
        let start = start + text[start..].iter().take_while(|byte| b"\r\n".contains(byte)).count();
        line += memchr::memchr_iter(b'\n', &text[std::mem::replace(&mut counted, start)..start]).count() as u64;
        // The line that was added above has to be a row of its own.
        match row.as_slice() {
            b"\0" => continue,
            cells if cells.ends_with(b"\n\0\n") => return Err(format!("line {line}: a quote is not closed")),
            _ => {}
        }
        let (id, owner, mut draft) = columns.read(&row).map_err(|fault| format!("line {line}: {fault}"))?;
        let items = std::mem::take(&mut draft.items);
        let terms = serde_json::to_string(&(&owner, &draft)).expect("its keys are text");
        let (at, first_terms) = places.entry(id.ok_or_else(|| terms.clone())).or_insert_with(|| {
            rules.push((line, (id, owner, draft)));
            (rules.len() - 1, terms.clone())
        });
        if *first_terms != terms {
            return Err(format!(
                "line {line}: it has the id of line {}, and differs in more than its item",
                rules[*at].0
            ));
        }
        rules[*at].1.2.items.extend(items);
    }
    Ok(rules)
}

impl Hub {
    /// Takes all rules or none, and gives their number. One with a known id is replaced.
    pub async fn import_rules(&self, client: &Client, file: bytes::Bytes) -> Result<usize> {
        client.acting_for(None)?;
        let rules = tokio::task::spawn_blocking(move || read(&file)).await.map_err(anyhow::Error::from)?;
        let (lines, drafts): (Vec<_>, Vec<_>) = rules.map_err(Refusal::invalid)?.into_iter().unzip();
        let name_line =
            |at: usize, refusal: Refusal| Refusal::new(refusal.status, format_args!("line {}: {refusal}", lines[at]));
        self.put_rules(client, drafts, name_line).await.map(|rules| rules.len())
    }
}
