//! A backup's form: a tar that begins with its version, and ends with a digest of all in between.

use std::io::Read;

use anyhow::{Context, Result, bail, ensure};
use bytes::Bytes;
use ring::digest::{Context as Digest, SHA256};

const FORMAT: u32 = 1;
const FIRST: &str = "umfeld-backup-format";
const LAST: &str = "sha256";
const BLOCK: usize = 512;

pub struct Writer(Digest);

pub struct Reader<'a, R: Read> {
    entries: tar::Entries<'a, R>,
    digest: Digest,
}

fn note(digest: &mut Digest, name: &str, content: &[u8]) {
    digest.update(format!("{name}\0{}\0", content.len()).as_bytes());
    digest.update(content);
}

impl Writer {
    /// Also gives the archive's first bytes.
    pub fn start() -> Result<(Self, Bytes)> {
        let mut writer = Self(Digest::new(&SHA256));
        let first = writer.entry(FIRST, FORMAT.to_string().as_bytes())?;
        Ok((writer, first))
    }

    pub fn entry(&mut self, name: &str, content: &[u8]) -> Result<Bytes> {
        note(&mut self.0, name, content);
        let (mut header, mut tar) = (tar::Header::new_gnu(), tar::Builder::new(Vec::new()));
        header.set_size(content.len() as u64);
        header.set_mode(0o600);
        header.set_mtime(crate::now().millis().max(0) as u64 / 1000);
        tar.append_data(&mut header, name, content)?;
        Ok(std::mem::take(tar.get_mut()).into())
    }

    pub fn finish(mut self) -> Result<Bytes> {
        let digest = hex::encode(self.0.clone().finish());
        Ok([&self.entry(LAST, digest.as_bytes())?[..], &[0; 2 * BLOCK]].concat().into())
    }
}

impl<'a, R: Read> Reader<'a, R> {
    pub fn start(archive: &'a mut tar::Archive<R>) -> Result<Self> {
        let mut reader = Self { entries: archive.entries()?, digest: Digest::new(&SHA256) };
        let first = reader.next().ok().flatten().filter(|(name, _)| name == FIRST);
        let format = first.and_then(|(_, content)| String::from_utf8(content).ok()?.parse::<u32>().ok());
        ensure!(
            format.context("it is not a hub's backup")? <= FORMAT,
            "it is from a newer version; upgrade to read it"
        );
        Ok(reader)
    }

    /// A name and its content. Only `None` shows that they were all sound.
    pub fn next(&mut self) -> Result<Option<(String, Vec<u8>)>> {
        let mut entry = self.entries.next().context("it is cut short")?.context("it is damaged or cut short")?;
        let (name, mut content) = (String::from_utf8_lossy(&entry.path_bytes()).into_owned(), Vec::new());
        if !entry.header().entry_type().is_file() || name.split('/').any(|part| ["", ".", ".."].contains(&part)) {
            bail!("it holds {name:?}, which is no plain file within the folder");
        }
        entry.read_to_end(&mut content)?;
        ensure!(content.len() as u64 == entry.size(), "it is cut short");
        if name == LAST {
            ensure!(content == hex::encode(self.digest.clone().finish()).as_bytes(), "it is damaged");
            return Ok(None);
        }
        note(&mut self.digest, &name, &content);
        Ok(Some((name, content)))
    }
}
