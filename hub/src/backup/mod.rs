//! One archive of all that a hub keeps, as of a checkpoint. It needs nothing of the log.

mod archive;

use std::{fs, io::Write, path::Path};

use anyhow::{Context, Result, bail, ensure};
use archive::{Reader, Writer};
use bytes::{Buf, Bytes};
use futures_util::{Stream, StreamExt, TryStreamExt, stream};
use tokio::io::{AsyncSeekExt, AsyncWriteExt};
use tokio_util::io::ReaderStream;

use crate::{
    Hub,
    access::ADMIN_TOKEN_FILE,
    folder::{HISTORY, write_private},
    seams::{Change, Seams},
    tls::SELF_MADE_FILE,
};

/// A folder of pages, each a row of keys and values behind their lengths.
const STATE: &str = "state";
const PAGE_KEYS: usize = 256;
const FILES: [&str; 2] = [ADMIN_TOKEN_FILE, SELF_MADE_FILE];

impl Hub {
    /// A tar with all that was acknowledged before. Uploads and checkpoints go on while it is read.
    pub async fn backup(&self) -> Result<impl Stream<Item = Result<Bytes>> + use<>> {
        // A caller that goes away must not take a cut with it.
        let hub = self.clone();
        let taken = tokio::spawn(async move {
            let mut unsaved = hub.unsaved.lock().await;
            hub.checkpoint_with(&mut unsaved).await?;
            anyhow::Ok((hub.spool_state().await?, hub.history.files().await?))
        });
        let ((writer, spool), files) = taken.await??;
        let history = stream::try_unfold((Some(writer), files), |(writer, mut files)| async move {
            let Some(mut writer) = writer else { return Ok(None) };
            let Some((path, content)) = files.try_next().await? else {
                return Ok(Some((writer.finish()?, (None, files))));
            };
            let add = move || (writer.entry(&format!("{HISTORY}/{path}"), &content), writer);
            let (entry, writer) = tokio::task::spawn_blocking(add).await?;
            anyhow::Ok(Some((entry?, (Some(writer), files))))
        });
        let all = ReaderStream::with_capacity(spool, 256 << 10).err_into().chain(history);
        Ok(all.inspect_err(|error| crate::say(format_args!("a backup failed: {error:#}"))))
    }

    /// Into a file without a name, so that no checkpoint waits for a slow reader.
    async fn spool_state(&self) -> Result<(Writer, tokio::fs::File)> {
        let folder = &self.settings.data_dir;
        let (mut spool, (mut writer, first)) =
            (tokio::fs::File::from(tempfile::tempfile_in(folder)?), Writer::start()?);
        spool.write_all(&first).await?;
        for name in FILES.into_iter().filter(|name| folder.join(name).exists()) {
            spool.write_all(&writer.entry(name, &fs::read(folder.join(name))?)?).await?;
        }
        let mut after = String::new();
        for number in 0.. {
            let (page, mut content) = (self.store.page("", &after, PAGE_KEYS).await?, Vec::new());
            let Some((last, _)) = page.last() else { break };
            after.clone_from(last);
            for part in page.iter().flat_map(|(key, value)| [key.as_bytes(), value]) {
                content.extend(u32::try_from(part.len())?.to_le_bytes());
                content.extend(part);
            }
            spool.write_all(&writer.entry(&format!("{STATE}/{number:08}"), &content)?).await?;
        }
        spool.flush().await?;
        spool.rewind().await?;
        Ok((writer, spool))
    }
}

/// Whether an archive is whole and of a known version.
pub fn check(archive: &Path) -> Result<()> {
    let mut tar = tar::Archive::new(fs::File::open(archive)?);
    let mut reader = Reader::start(&mut tar)?;
    while reader.next()?.is_some() {}
    Ok(())
}

/// Into a folder that is empty or not there yet.
pub async fn restore(archive: &Path, folder: &Path) -> Result<()> {
    let is_used = fs::read_dir(folder).into_iter().flatten().flatten().any(|entry| entry.file_name() != "lost+found");
    ensure!(!is_used, "{} is not empty", folder.display());
    check(archive)?;
    let seams = Seams::embedded(folder).await?;
    // While the admin's token is an empty file, no hub starts on what is restored in part.
    let (token_file, mut token) = (folder.join(ADMIN_TOKEN_FILE), None);
    write_private(&token_file, |_| Ok(()))?;
    let mut tar = tar::Archive::new(fs::File::open(archive)?);
    let mut reader = Reader::start(&mut tar)?;
    while let Some((name, content)) = reader.next()? {
        match name.split_once('/') {
            Some((STATE, _)) => seams.store.write(&changes(content.into()).context("it is damaged")?).await?,
            Some((HISTORY, path)) => _ = seams.files.put_opts(&path.into(), content.into(), Default::default()).await?,
            None if name == ADMIN_TOKEN_FILE => token = Some(content),
            None if name == SELF_MADE_FILE => write_private(&folder.join(name), |file| file.write_all(&content))?,
            _ => bail!("it holds {name:?}, which is no part of a backup"),
        }
    }
    let token = token.context("it lacks the admin's token")?;
    Ok(write_private(&token_file, |file| file.write_all(&token))?)
}

fn changes(mut page: Bytes) -> Option<Vec<Change>> {
    let part = |page: &mut Bytes| {
        let length = page.try_get_u32_le().ok()? as usize;
        (length <= page.len()).then(|| page.split_to(length))
    };
    let mut changes = Vec::new();
    while !page.is_empty() {
        changes.push(Change::Put(String::from_utf8(part(&mut page)?.into()).ok()?, part(&mut page)?));
    }
    Some(changes)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_archive_with_a_path_that_escapes_is_refused() {
        for name in ["history/../../escaped", "/escaped"] {
            let mut header = tar::Header::new_gnu();
            header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
            header.set_size(0);
            header.set_cksum();
            let file = tempfile::NamedTempFile::new().unwrap();
            fs::write(&file, [&Writer::start().unwrap().1[..], header.as_bytes()].concat()).unwrap();
            assert!(check(file.path()).unwrap_err().to_string().contains("within the folder"));
        }
    }
}
