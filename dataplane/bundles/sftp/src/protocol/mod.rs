//! The client's side of SFTP, version 3, with any number of requests in flight. It needs tokio.
//!
//! `russh-sftp` keeps handles as text, which fails on servers whose handles are binary, so it is not used.

mod exchange;
mod wire;

pub use wire::{Attributes, Kind};

use exchange::Exchange;
use std::time::Duration;
use tokio::io::{AsyncRead, AsyncWrite};
use wire::{Cursor, Fields};

pub struct Sftp {
    exchange: Exchange,
    pub can_sync: bool,
    pub can_replace: bool,
}

pub type Handle = Vec<u8>;
pub type Answer<T> = Result<T, Refusal>;

pub enum Refusal {
    /// The server's code and message.
    Status(u32, String),
    /// The session is of no more use.
    Broken(String),
}

pub const NO_SUCH_FILE: u32 = 2;
pub const PERMISSION_DENIED: u32 = 3;
const END_OF_FILE: u32 = 1;

const FSYNC: &str = "fsync@openssh.com";
const POSIX_RENAME: &str = "posix-rename@openssh.com";

/// The types of packets.
#[derive(Clone, Copy)]
enum Packet {
    Init = 1,
    Version = 2,
    Open = 3,
    Close = 4,
    Read = 5,
    Write = 6,
    Fstat = 8,
    Fsetstat = 10,
    Opendir = 11,
    Readdir = 12,
    Remove = 13,
    Mkdir = 14,
    Realpath = 16,
    Stat = 17,
    Rename = 18,
    Status = 101,
    Handle = 102,
    Data = 103,
    Name = 104,
    Attrs = 105,
    Extended = 200,
}

impl Refusal {
    pub fn malformed() -> Refusal {
        Refusal::Broken("the server's answer is not SFTP".into())
    }
}

impl Sftp {
    /// The session ends if the server is silent for `timeout` while it owes an answer.
    pub async fn start(
        stream: impl AsyncRead + AsyncWrite + Send + Unpin + 'static,
        timeout: Duration,
    ) -> Answer<Sftp> {
        let (exchange, greeting) = Exchange::start(stream, timeout).await?;
        let (mut cursor, mut extensions) = (Cursor(&greeting), vec![]);
        while !cursor.0.is_empty() {
            extensions.push(cursor.string()?);
            cursor.string()?;
        }
        let [can_sync, can_replace] = [FSYNC, POSIX_RENAME].map(|name| extensions.contains(&name.as_bytes()));
        Ok(Sftp { exchange, can_sync, can_replace })
    }

    pub fn has_ended(&self) -> bool {
        self.exchange.has_ended()
    }

    pub async fn open(&self, path: &[u8]) -> Answer<Handle> {
        const READ: u32 = 1;
        self.bytes(Packet::Open, Fields::about(path).word(READ).attributes(&Attributes::default()), Packet::Handle)
            .await
    }

    pub async fn create(&self, path: &[u8], about: &Attributes) -> Answer<Handle> {
        const WRITE_CREATE_TRUNCATE: u32 = 0x1a;
        self.bytes(Packet::Open, Fields::about(path).word(WRITE_CREATE_TRUNCATE).attributes(about), Packet::Handle)
            .await
    }

    pub async fn opendir(&self, path: &[u8]) -> Answer<Handle> {
        self.bytes(Packet::Opendir, Fields::about(path), Packet::Handle).await
    }

    pub async fn close(&self, handle: &[u8]) -> Answer<()> {
        self.order(Packet::Close, Fields::about(handle)).await
    }

    /// `None` at the end of the file.
    pub async fn read(&self, handle: &[u8], offset: u64, most: u32) -> Answer<Option<Vec<u8>>> {
        unless_ended(self.bytes(Packet::Read, Fields::about(handle).long(offset).word(most), Packet::Data).await)
    }

    pub async fn write(&self, handle: &[u8], offset: u64, bytes: &[u8]) -> Answer<()> {
        self.order(Packet::Write, Fields::about(handle).long(offset).string(bytes)).await
    }

    pub async fn fsync(&self, handle: &[u8]) -> Answer<()> {
        self.order(Packet::Extended, Fields::about(FSYNC).string(handle)).await
    }

    /// The next entries. `None` after the last.
    pub async fn readdir(&self, handle: &[u8]) -> Answer<Option<Vec<(Vec<u8>, Attributes)>>> {
        Ok(unless_ended(self.names(Packet::Readdir, handle).await)?.filter(|names| !names.is_empty()))
    }

    pub async fn realpath(&self, path: &[u8]) -> Answer<Vec<u8>> {
        Ok(self.names(Packet::Realpath, path).await?.pop().ok_or_else(Refusal::malformed)?.0)
    }

    pub async fn stat(&self, path: &[u8]) -> Answer<Attributes> {
        Cursor(&self.ask(Packet::Stat, Fields::about(path), Packet::Attrs).await?).attributes()
    }

    pub async fn fstat(&self, handle: &[u8]) -> Answer<Attributes> {
        Cursor(&self.ask(Packet::Fstat, Fields::about(handle), Packet::Attrs).await?).attributes()
    }

    pub async fn fsetstat(&self, handle: &[u8], about: &Attributes) -> Answer<()> {
        self.order(Packet::Fsetstat, Fields::about(handle).attributes(about)).await
    }

    pub async fn remove(&self, path: &[u8]) -> Answer<()> {
        self.order(Packet::Remove, Fields::about(path)).await
    }

    pub async fn mkdir(&self, path: &[u8]) -> Answer<()> {
        self.order(Packet::Mkdir, Fields::about(path).attributes(&Attributes::default())).await
    }

    /// Only a server that `can_replace` may be asked to.
    pub async fn rename(&self, from: &[u8], to: &str, replaces: bool) -> Answer<()> {
        match replaces {
            true => self.order(Packet::Extended, Fields::about(POSIX_RENAME).string(from).string(to)).await,
            false => self.order(Packet::Rename, Fields::about(from).string(to)).await,
        }
    }

    async fn order(&self, kind: Packet, fields: Fields) -> Answer<()> {
        self.ask(kind, fields, Packet::Status).await.map(drop)
    }

    async fn bytes(&self, kind: Packet, fields: Fields, wanted: Packet) -> Answer<Vec<u8>> {
        Ok(Cursor(&self.ask(kind, fields, wanted).await?).string()?.into())
    }

    async fn names(&self, kind: Packet, subject: &[u8]) -> Answer<Vec<(Vec<u8>, Attributes)>> {
        let body = self.ask(kind, Fields::about(subject), Packet::Name).await?;
        let (mut cursor, mut names) = (Cursor(&body), vec![]);
        for _ in 0..cursor.word()? {
            let (name, _as_ls_shows_it) = (cursor.string()?, cursor.string()?);
            names.push((name.into(), cursor.attributes()?));
        }
        Ok(names)
    }

    async fn ask(&self, kind: Packet, fields: Fields, wanted: Packet) -> Answer<Vec<u8>> {
        let (given, body) = self.exchange.ask(kind, fields).await?;
        let mut cursor = Cursor(&body);
        if given == Packet::Status as u8
            && let code @ 1.. = cursor.word()?
        {
            return Err(Refusal::Status(code, String::from_utf8_lossy(cursor.string().unwrap_or_default()).into()));
        }
        if given == wanted as u8 { Ok(body) } else { Err(Refusal::malformed()) }
    }
}

fn unless_ended<T>(answer: Answer<T>) -> Answer<Option<T>> {
    if let Err(Refusal::Status(END_OF_FILE, _)) = answer { Ok(None) } else { answer.map(Some) }
}
