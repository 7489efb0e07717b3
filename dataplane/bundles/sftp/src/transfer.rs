//! Moves content to and from a server, with many requests in flight.

use crate::failure::{Cause, Outcome};
use crate::link::Link;
use crate::protocol::{Answer, Attributes, Refusal, Sftp};
use futures_util::future::try_join_all;
use futures_util::{StreamExt, TryStreamExt, stream};
use penstock_api::{Content, Context, Error};
use std::sync::Arc;

/// What every server takes in one request.
const REQUEST_BYTES: usize = 32 << 10;
/// What crosses between the shard and the pool at once.
const PIECE_BYTES: usize = 1 << 20;
const PIECES_AT_ONCE: usize = 3;

impl Link {
    /// The file as long as it was when it was opened, and what the server said of it then.
    pub async fn download(&self, path: &str, cx: &Context) -> Outcome<(Content, Attributes)> {
        let open = |sftp: Arc<Sftp>, path: Vec<u8>| async move { sftp.open(&path).await };
        let handle = self.ask(format_args!("opening {path:?}"), path, cx, open).await?;
        let outcome = self.read(&handle, path, cx).await;
        self.finish(&handle, outcome, cx).await
    }

    /// It is on the server's disk at the end, if the server can be asked for that. Attributes that the server will not
    /// set raise a warning.
    pub async fn upload(&self, path: &str, content: &Content, about: &Attributes, cx: &Context) -> Outcome<()> {
        // Others must not read it meanwhile, if they may not at the end.
        let at_first = Attributes { permissions: about.permissions.map(|mode| mode | 0o600), ..Attributes::default() };
        let create = |sftp: Arc<Sftp>, path: Vec<u8>| async move { sftp.create(&path, &at_first).await };
        let handle = self.ask(format_args!("creating {path:?}"), path, cx, create).await?;
        let outcome = self.write(&handle, path, content, about, cx).await;
        self.finish(&handle, outcome, cx).await
    }

    /// Makes the names in a directory durable, on servers that open one as a file, as OpenSSH does.
    pub async fn sync_directory(&self, path: &str, cx: &Context) -> Outcome<()> {
        if !self.can_sync() {
            return Ok(());
        }
        let sync = |sftp: Arc<Sftp>, path: Vec<u8>| async move {
            let handle = sftp.open(&path).await?;
            sftp.fsync(&handle).await.and(sftp.close(&handle).await)
        };
        match self.ask(format_args!("flushing {path:?}"), if path.is_empty() { "." } else { path }, cx, sync).await {
            Err(failure) if failure.cause == Cause::Broken => Err(failure),
            _ => Ok(()),
        }
    }

    /// Whether a file is still what was downloaded. One that has changed is left, with a warning.
    pub async fn is_unchanged(&self, path: &str, then: &Attributes, cx: &Context) -> Outcome<bool> {
        let Some(now) = self.look(path, cx).await? else { return Ok(false) };
        let is_same = (now.size, now.mtime) == (then.size, then.mtime);
        if !is_same {
            cx.warn(format_args!("{path:?} has changed since it was opened, so it stays on the server"));
        }
        Ok(is_same)
    }

    /// Closes a handle, whatever came of its use.
    pub async fn finish<T>(&self, handle: &[u8], outcome: Outcome<T>, cx: &Context) -> Outcome<T> {
        if outcome.is_err() && !self.is_usable() {
            return outcome;
        }
        let closed = self.close(handle, cx).await;
        outcome.and_then(|value| closed.map(|()| value))
    }

    async fn read(&self, handle: &[u8], path: &str, cx: &Context) -> Outcome<(Content, Attributes)> {
        let doing = format!("reading {path:?}");
        let about = self.ask(&doing, handle, cx, |sftp, handle| async move { sftp.fstat(&handle).await }).await?;
        let size = about.size.unwrap_or(u64::MAX);
        let piece = |start: u64| {
            let read = move |sftp: Arc<Sftp>, handle: Vec<u8>| async move {
                let end = size.min(start.saturating_add(PIECE_BYTES as u64));
                let stretch = |at: u64| read_stretch(&sftp, &handle, at, REQUEST_BYTES.min((end - at) as usize));
                try_join_all((start..end).step_by(REQUEST_BYTES).map(stretch)).await
            };
            self.ask(&doing, handle, cx, read)
        };
        let mut pieces = stream::iter((0..size).step_by(PIECE_BYTES)).map(piece).buffered(PIECES_AT_ONCE);
        let mut writer = cx.writer();
        'file: while let Some(stretches) = pieces.try_next().await? {
            for stretch in stretches {
                writer.write(&stretch).await?;
                if stretch.len() < REQUEST_BYTES {
                    break 'file;
                }
            }
        }
        if about.size.is_some_and(|size| size != writer.size()) {
            return Err(Error::data("it became shorter meanwhile").context(&doing).into());
        }
        Ok((writer.finish().await?, about))
    }

    async fn write(
        &self,
        handle: &[u8],
        path: &str,
        content: &Content,
        about: &Attributes,
        cx: &Context,
    ) -> Outcome<()> {
        let doing = &format!("writing {path:?}");
        let piece = |start: u64| async move {
            let bytes = content.slice(start..start + PIECE_BYTES as u64).bytes().await?.to_vec();
            let write = move |sftp: Arc<Sftp>, handle: Vec<u8>| async move {
                let stretches = bytes.chunks(REQUEST_BYTES).zip((start..).step_by(REQUEST_BYTES));
                let requests: Vec<_> = stretches.map(|(stretch, at)| sftp.write(&handle, at, stretch)).collect();
                try_join_all(requests).await.map(drop)
            };
            self.ask(doing, handle, cx, write).await
        };
        stream::iter((0..content.size()).step_by(PIECE_BYTES))
            .map(piece)
            .buffered(PIECES_AT_ONCE)
            .try_collect::<()>()
            .await?;
        if about.permissions.or(about.mtime).or(about.uid).or(about.gid).is_some() {
            let mut about = about.clone();
            let stamp = |sftp: Arc<Sftp>, handle: Vec<u8>| async move {
                // The protocol sets the user and the group together.
                if about.uid.is_some() != about.gid.is_some() {
                    let now = sftp.fstat(&handle).await?;
                    (about.uid, about.gid) = (about.uid.or(now.uid), about.gid.or(now.gid));
                }
                sftp.fsetstat(&handle, &about).await
            };
            match self.ask(format_args!("setting the attributes of {path:?}"), handle, cx, stamp).await {
                Err(failure) if failure.cause == Cause::Broken => return Err(failure),
                Err(failure) => cx.warn(failure.error),
                Ok(_) => {}
            }
        }
        if self.can_sync() {
            self.ask(doing, handle, cx, |sftp, handle| async move { sftp.fsync(&handle).await }).await?;
        }
        Ok(())
    }
}

/// It is short only at the end of the file, though a server may give less than it is asked for.
async fn read_stretch(sftp: &Sftp, handle: &[u8], start: u64, bytes: usize) -> Answer<Vec<u8>> {
    let mut stretch = Vec::with_capacity(bytes);
    while let missing @ 1.. = bytes - stretch.len() {
        match sftp.read(handle, start + stretch.len() as u64, missing as u32).await? {
            Some(more) if (1..=missing).contains(&more.len()) => stretch.extend(more),
            Some(_) => return Err(Refusal::malformed()),
            None => break,
        }
    }
    Ok(stretch)
}
