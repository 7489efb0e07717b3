//! Why a transfer stopped.

use crate::package;

/// No error loses data: what was not confirmed stays with the sender.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("the link failed: {0}")]
    Link(String),
    #[error("the peer did not answer in time")]
    TimedOut,
    /// One end stopped on purpose.
    #[error("the transfer was ended")]
    Ended,
    #[error("{0}")]
    Certificate(String),
    /// The port is unknown or closed to this peer, or the two ends have no version in common.
    #[error("refused: {0}")]
    Refused(String),
    /// The port is stopped, or the node is busy.
    #[error("unavailable: {0}")]
    Unavailable(String),
    /// The peer sent what the protocol or a limit forbids.
    #[error("protocol error: {0}")]
    Protocol(String),
    /// This node's source or sink failed.
    #[error("storage failed: {0}")]
    Storage(String),
}

impl Error {
    /// Whether somebody must change something before a retry can succeed.
    pub fn needs_operator(&self) -> bool {
        matches!(self, Error::Certificate(_) | Error::Refused(_) | Error::Protocol(_) | Error::Storage(_))
    }

    pub(crate) fn link(cause: std::io::Error) -> Error {
        Error::from_io(&cause)
    }

    pub(crate) fn from_io(cause: &std::io::Error) -> Error {
        match cause.get_ref().and_then(|inner| inner.downcast_ref()) {
            Some(tls) => crate::tls::explain(tls),
            None if cause.kind() == std::io::ErrorKind::TimedOut => Error::TimedOut,
            None => Error::Link(cause.to_string()),
        }
    }

    pub(crate) fn storage(cause: std::io::Error) -> Error {
        Error::Storage(cause.to_string())
    }

    pub(crate) fn protocol(message: impl Into<String>) -> Error {
        Error::Protocol(message.into())
    }
}

impl From<package::Error> for Error {
    fn from(cause: package::Error) -> Error {
        Error::Protocol(cause.to_string())
    }
}
