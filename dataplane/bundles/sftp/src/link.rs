//! One SFTP session, and its requests about names. Each runs off the shard.

use crate::failure::{Cause, Failure, Outcome};
use crate::host_keys::HostKeys;
use crate::protocol::{Answer, Attributes, Sftp};
use penstock_api::{Context, Result};
use russh::client::Handle;
use std::fmt::Display;
use std::sync::Arc;
use std::time::Duration;

/// Clones share the connection, which closes with the last.
#[derive(Clone)]
pub struct Link {
    sftp: Arc<Sftp>,
    ssh: Arc<Handle<HostKeys>>,
}

impl Link {
    /// It needs tokio.
    pub async fn open(ssh: Handle<HostKeys>, timeout: Duration) -> Result<Link> {
        let channel = ssh.channel_open_session().await?;
        channel.request_subsystem(true, "sftp").await?;
        let sftp = Sftp::start(channel.into_stream(), timeout).await;
        Ok(Link { sftp: sftp.map_err(|refusal| Failure::of(refusal, "starting SFTP").error)?.into(), ssh: ssh.into() })
    }

    pub fn is_usable(&self) -> bool {
        !self.sftp.has_ended() && !self.ssh.is_closed()
    }

    pub fn can_sync(&self) -> bool {
        self.sftp.can_sync
    }

    /// Makes requests about a path or a handle, which `work` is given.
    pub async fn ask<T: Send + 'static, F: Future<Output = Answer<T>> + Send + 'static>(
        &self,
        doing: impl Display,
        subject: impl AsRef<[u8]>,
        cx: &Context,
        work: impl FnOnce(Arc<Sftp>, Vec<u8>) -> F,
    ) -> Outcome<T> {
        let answer = cx.offload(work(self.sftp.clone(), subject.as_ref().into())).await;
        answer.map_err(|refusal| Failure::of(refusal, doing))
    }

    /// It follows links. `None` if nothing is there.
    pub async fn look(&self, path: &str, cx: &Context) -> Outcome<Option<Attributes>> {
        match self
            .ask(format_args!("looking at {path:?}"), path, cx, |sftp, path| async move { sftp.stat(&path).await })
            .await
        {
            Ok(found) => Ok(Some(found)),
            Err(Failure { cause: Cause::NotFound, .. }) => Ok(None),
            Err(failure) => Err(failure),
        }
    }

    pub async fn close(&self, handle: &[u8], cx: &Context) -> Outcome<()> {
        self.ask("closing", handle, cx, |sftp, handle| async move { sftp.close(&handle).await }).await
    }

    /// One that is not there counts as removed.
    pub async fn remove(&self, path: &str, cx: &Context) -> Outcome<()> {
        match self
            .ask(format_args!("deleting {path:?}"), path, cx, |sftp, path| async move { sftp.remove(&path).await })
            .await
        {
            Err(failure) if failure.cause != Cause::NotFound => Err(failure),
            _ => Ok(()),
        }
    }

    /// It replaces in one step where the server can.
    pub async fn rename(&self, from: &str, to: &str, replaces: bool, cx: &Context) -> Outcome<()> {
        let (is_atomic, target) = (replaces && self.sftp.can_replace, to.to_owned());
        if replaces && !is_atomic && self.look(from, cx).await?.is_some() {
            self.remove(to, cx).await?;
        }
        let rename = |sftp: Arc<Sftp>, from: Vec<u8>| async move { sftp.rename(&from, &target, is_atomic).await };
        self.ask(format_args!("renaming {from:?} to {to:?}"), from, cx, rename).await
    }

    /// With its parents. It needs no right to list them.
    pub async fn make_directory(&self, path: &str, cx: &Context) -> Outcome<()> {
        if path.is_empty() || matches!(self.look(path, cx).await, Ok(Some(_))) {
            return Ok(());
        }
        let path = path.trim_end_matches('/');
        for end in path.match_indices('/').map(|(at, _)| at).filter(|at| *at > 0).chain([path.len()]) {
            let make = |sftp: Arc<Sftp>, path: Vec<u8>| async move { sftp.mkdir(&path).await };
            // Servers have no one answer for a directory that exists, so what is put there next has to tell.
            match self.ask(format_args!("making {:?}", &path[..end]), &path[..end], cx, make).await {
                Err(failure) if failure.cause == Cause::Broken => return Err(failure),
                Err(failure) if end == path.len() && matches!(self.look(path, cx).await, Ok(None)) => {
                    return Err(failure);
                }
                _ => {}
            }
        }
        Ok(())
    }
}
