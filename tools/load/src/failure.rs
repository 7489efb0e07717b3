//! The causes under which failed sends and connections are counted.

use std::{fmt, io};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Failure {
    TimedOut,
    Refused,
    /// Whether a close shows as an end of file, a reset or a broken pipe is a matter of timing, so they count as one.
    Closed,
    MalformedReply,
    Tls(String),
    Other(String),
}

impl Failure {
    pub(crate) fn advice(&self) -> &'static str {
        match self {
            Self::Tls(_) => "check that the listener speaks TLS, and --ca, --server-name, --cert and --key",
            Self::TimedOut => "check the address and any firewall, or raise --timeout",
            _ => "check the address and that the listener is running",
        }
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        use io::ErrorKind::*;
        if let Some(tls) = error.get_ref().and_then(|inner| inner.downcast_ref::<rustls::Error>()) {
            return Self::Tls(tls.to_string());
        }
        match error.kind() {
            TimedOut => Self::TimedOut,
            ConnectionRefused => Self::Refused,
            ConnectionReset | ConnectionAborted | BrokenPipe | NotConnected | UnexpectedEof => Self::Closed,
            _ => Self::Other(error.to_string()),
        }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::TimedOut => f.write_str("timed out"),
            Self::Refused => f.write_str("connection refused"),
            Self::Closed => f.write_str("connection closed"),
            Self::MalformedReply => f.write_str("malformed reply"),
            Self::Tls(cause) => write!(f, "TLS: {cause}"),
            Self::Other(cause) => f.write_str(cause),
        }
    }
}
