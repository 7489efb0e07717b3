//! What can go wrong in storage.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot {action} {}: {cause}", path.display())]
    Io { action: &'static str, path: PathBuf, cause: Arc<io::Error> },
    #[error("the data volumes are full; they take data again once queues drain or space is freed")]
    Full,
    /// Stored bytes failed their checksum or are gone.
    #[error("{0}")]
    Damaged(String),
    /// The request cannot be met as it stands. The message says what to change.
    #[error("{0}")]
    Refused(String),
}

impl Error {
    pub(crate) fn kind(&self) -> Option<io::ErrorKind> {
        match self {
            Error::Io { cause, .. } => Some(cause.kind()),
            _ => None,
        }
    }

    pub(crate) fn is_out_of_space(&self) -> bool {
        matches!(self, Error::Full)
            || matches!(self.kind(), Some(io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded))
    }
}

/// Names the file and the action in an I/O error.
pub(crate) trait Doing<T> {
    fn doing(self, action: &'static str, path: &Path) -> Result<T>;
}

impl<T> Doing<T> for io::Result<T> {
    fn doing(self, action: &'static str, path: &Path) -> Result<T> {
        self.map_err(|cause| Error::Io { action, path: path.to_owned(), cause: Arc::new(cause) })
    }
}
