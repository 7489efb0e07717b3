//! Values of any size, though a znode holds under 1 MB.
//!
//! A small one is in its znode. A large one is first written in pieces beside it, which the znode then names, so that
//! either kind is replaced in one step.

use crate::session::in_time;
use crate::{Error, Office, Result, Session};
use zookeeper_client::{CreateMode, MultiWriteResult, Stat};

/// Names one value of a document.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stamp {
    version: i32,
    /// It rises with each value.
    pub zxid: i64,
}

const PIECE_BYTES: usize = 512 << 10;
const WHOLE: u8 = b'=';
/// The names of the pieces follow, one on a line.
const IN_PIECES: u8 = b'+';

impl Stamp {
    /// A znode that is empty was made only to hold pieces.
    fn of(stat: &Stat) -> Option<Stamp> {
        (stat.data_length > 0).then_some(Stamp { version: stat.version, zxid: stat.mzxid })
    }
}

impl Session {
    /// No older than any write that was answered before the call.
    pub async fn stamp(&self, path: &str) -> Result<Option<Stamp>> {
        in_time(self.client.sync("/")).await?;
        Ok(self.stat(path).await?.as_ref().and_then(Stamp::of))
    }

    /// As fresh as [`Session::stamp`]. It fails as overtaken if the document is replaced meanwhile.
    pub async fn read(&self, path: &str) -> Result<Option<(Vec<u8>, Stamp)>> {
        in_time(self.client.sync("/")).await?;
        let Some((head, stat)) = self.get(path).await? else { return Ok(None) };
        let value = match head.split_first() {
            None => return Ok(None),
            Some((&WHOLE, value)) => value.to_vec(),
            Some((&IN_PIECES, names)) => {
                let mut value = vec![];
                for name in String::from_utf8_lossy(names).lines() {
                    value.extend(in_time(self.client.get_data(&format!("{path}/{name}"))).await?.0);
                }
                value
            }
            Some(_) => return Err(Error::Unreadable(path.into())),
        };
        Ok(Stamp::of(&stat).map(|stamp| (value, stamp)))
    }

    /// Replaces the value that `over` names. With a `term`, it does so only if that is the primary's, and goes on.
    pub async fn replace(&self, path: &str, value: &[u8], over: Option<Stamp>, term: Option<i32>) -> Result<Stamp> {
        let (options, version) = (self.options(CreateMode::Persistent), over.map_or(0, |stamp| stamp.version));
        if over.is_none() {
            in_time(self.client.mkdir(path, &options)).await?;
        }
        let mut names = vec![];
        for piece in value.chunks(PIECE_BYTES).filter(|_| value.len() > PIECE_BYTES) {
            let (prefix, options) = (format!("{path}/{version}-"), self.options(CreateMode::PersistentSequential));
            names.push(format!("{version}-{}", in_time(self.client.create(&prefix, piece, &options)).await?.1));
        }
        let head = match names.is_empty() {
            true => [&[WHOLE], value].concat(),
            false => [&[IN_PIECES], names.join("\n").as_bytes()].concat(),
        };
        let written = self.write(|steps| {
            term.map_or(Ok(()), |term| Office::Primary.check(term, steps))?;
            steps.add_set_data(path, &head, Some(version))
        });
        let Some(MultiWriteResult::SetData { stat }) = written.await?.pop() else {
            return Err(Error::Unreadable("the reply to a write".into()));
        };
        if stat.num_children as usize > names.len() {
            // Whatever this leaves, the next write clears away.
            let _ = self.sweep(path, version, &names).await;
        }
        Ok(Stamp { version: stat.version, zxid: stat.mzxid })
    }

    /// Pieces that were meant to replace this version or an earlier one, and did not, never will.
    async fn sweep(&self, path: &str, replaced: i32, kept: &[String]) -> Result<()> {
        for name in in_time(self.client.list_children(path)).await? {
            let over = name.split_once('-').and_then(|parts| parts.0.parse::<i32>().ok());
            if over.is_some_and(|over| over <= replaced) && !kept.contains(&name) {
                in_time(self.client.delete(&format!("{path}/{name}"), None)).await?;
            }
        }
        Ok(())
    }
}
