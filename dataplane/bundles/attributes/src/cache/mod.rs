//! A map cache as processors use it, whether it is the node's own or a NiFi server's.

mod built_in;
mod client;
mod entries;
mod remote;
mod server;

pub use client::MapCacheClientService;
pub use server::MapCacheServer;

use crate::batch;
use async_lock::{Mutex, MutexGuard};
use built_in::{BuiltIn, Turn};
use penstock_api::{Context, Error, Expr, FlowFile, Relationship, Result, Session};
use remote::{Link, Server};
use std::borrow::Cow;
use std::rc::Rc;

/// What a client service provides: where a cache is.
pub struct MapCache {
    port: u16,
    /// `None` for the node's own.
    server: Option<Server>,
    /// The id of its state, and the key of its shard. It is part of the disk format.
    id: String,
}

/// A cache, as one component on one shard reaches it.
pub enum Open {
    BuiltIn(Rc<BuiltIn>),
    Remote(Mutex<Link>),
}

/// A session with a cache. Dropping it undoes its changes to the built-in one, and none on a server.
pub struct Visit<'a> {
    pub session: Session,
    access: Access<'a>,
}

enum Access<'a> {
    BuiltIn(Turn<'a>),
    Remote(MutexGuard<'a, Link>),
}

impl MapCache {
    /// The key by which its users are placed.
    pub fn home(&self) -> &str {
        &self.id
    }

    pub fn is_remote(&self) -> bool {
        self.server.is_some()
    }

    /// How many FlowFiles a session takes. A server gets few, since a crash repeats what was not committed.
    pub fn batch_size(&self, cx: &Context, per_run: usize) -> usize {
        if self.is_remote() { per_run } else { batch::size(cx, per_run) }
    }

    pub fn open(&self, cx: &Context) -> Open {
        match &self.server {
            Some(server) => Open::Remote(Mutex::new(Link::new(cx, server.clone()))),
            None => Open::BuiltIn(BuiltIn::open(cx, self.port, &self.id)),
        }
    }

    /// The loop of a component that deals with one FlowFile at a time. After a data error, `fail` routes it.
    pub async fn serve(
        &self,
        cx: &Context,
        per_run: usize,
        act: impl AsyncFn(&mut FlowFile, &mut Visit<'_>) -> Result<Relationship>,
        fail: impl Fn(&mut FlowFile) -> Relationship,
    ) -> Result<()> {
        let cache = self.open(cx);
        while let Some(session) = cx.input(None).await {
            let mut visit = cache.visit(session).await;
            for _ in 0..self.batch_size(cx, per_run) {
                let Some(mut file) = visit.session.take() else { break };
                let outcome = match act(&mut file, &mut visit).await {
                    Err(error) if error.is_data() => {
                        cx.error(format_args!("FlowFile {}: {error}", file.uuid()));
                        file.undo();
                        Ok(fail(&mut file))
                    }
                    outcome => outcome,
                };
                if !visit.session.conclude(file, outcome) {
                    break;
                }
                cx.breathe().await;
            }
            visit.commit().await?;
        }
        Ok(())
    }
}

impl Open {
    pub async fn visit(&self, session: Session) -> Visit<'_> {
        let access = match self {
            Open::BuiltIn(cache) => Access::BuiltIn(cache.turn(&session).await),
            Open::Remote(link) => Access::Remote(link.lock().await),
        };
        Visit { session, access }
    }

    /// How many commits have changed it. A server does not tell.
    pub fn changes(&self) -> u64 {
        if let Open::BuiltIn(cache) = self { cache.changes() } else { 0 }
    }

    pub async fn changed_since(&self, changes: u64) {
        match self {
            Open::BuiltIn(cache) => cache.changed_since(changes).await,
            Open::Remote(_) => std::future::pending().await,
        }
    }
}

impl Visit<'_> {
    /// It counts as a use of the entry.
    pub async fn get(&mut self, key: &str) -> Result<Option<Cow<'_, [u8]>>> {
        match &mut self.access {
            Access::BuiltIn(turn) => Ok(turn.entries.hit(key).map(Cow::from)),
            Access::Remote(link) => Ok(link.get(key).await?.map(Cow::from)),
        }
    }

    /// In the built-in cache it differs after each change to the entry. Otherwise, and with no entry, it is zero.
    pub fn revision(&self, key: &str) -> i64 {
        if let Access::BuiltIn(turn) = &self.access { turn.entries.revision(key) as i64 } else { 0 }
    }

    /// A data error if a key or a value of this size cannot be stored.
    pub fn admit(&self, bytes: u64) -> Result<()> {
        let (most, limit) = match &self.access {
            Access::BuiltIn(turn) => (turn.max_bytes(), "cache server's `Maximum Read Size`"),
            Access::Remote(_) => (remote::MAX_BYTES, "limit"),
        };
        if bytes > most {
            Err(Error::data(format_args!("{bytes} bytes is over the {limit} of {most}")))
        } else {
            Ok(())
        }
    }

    pub async fn put(&mut self, key: &str, value: &[u8]) -> Result<()> {
        self.prepare(key, value).await?;
        match &mut self.access {
            Access::BuiltIn(turn) => turn.put(&mut self.session, key, value),
            Access::Remote(link) => link.put(key, value).await,
        }
    }

    /// Gives the value that was there instead, if there was one.
    pub async fn put_if_absent(&mut self, key: &str, value: &[u8]) -> Result<Option<Vec<u8>>> {
        self.prepare(key, value).await?;
        match &mut self.access {
            Access::BuiltIn(turn) => match turn.entries.hit(key) {
                Some(earlier) => Ok(Some(earlier.into())),
                None => turn.put(&mut self.session, key, value).map(|()| None),
            },
            Access::Remote(link) => link.put_if_absent(key, value).await,
        }
    }

    pub async fn remove(&mut self, key: &str) -> Result<()> {
        self.prepare(key, &[]).await?;
        match &mut self.access {
            Access::BuiltIn(turn) => turn.remove(&mut self.session, key),
            Access::Remote(link) => link.remove(key).await,
        }
    }

    /// Changes or removes the entry that `get` read last. False if another client of a server has changed it since.
    pub async fn replace(&mut self, key: &str, value: Option<&[u8]>) -> Result<bool> {
        self.prepare(key, value.unwrap_or_default()).await?;
        match (&mut self.access, value) {
            (Access::BuiltIn(turn), Some(value)) => turn.put(&mut self.session, key, value).map(|()| true),
            (Access::BuiltIn(turn), None) => turn.remove(&mut self.session, key).map(|()| true),
            (Access::Remote(link), value) => link.replace(key, value).await,
        }
    }

    pub async fn commit(self) -> Result<()> {
        self.session.commit().await?;
        if let Access::BuiltIn(turn) = self.access {
            turn.committed();
        }
        Ok(())
    }

    /// A change on a server is an effect outside the node, so its cause must be durable first.
    async fn prepare(&self, key: &str, value: &[u8]) -> Result<()> {
        if let Access::Remote(_) = self.access {
            self.session.flushed().await;
        }
        self.admit(key.len().max(value.len()) as u64)
    }
}

/// A FlowFile's key, or a data error if that is blank.
pub fn key<'a>(expr: &'a Expr, file: &'a FlowFile) -> Result<Cow<'a, str>> {
    let key = expr.text(file)?;
    if key.trim().is_empty() { Err(Error::data(format_args!("the key `{}` is blank", expr.source()))) } else { Ok(key) }
}
