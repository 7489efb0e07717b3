//! Syslog's formats. No input makes a parser panic.

mod message;
mod rfc5424;

pub use crate::messages::framing::{Frame, Framer, Framing};
pub use message::{Message, parse};
pub use rfc5424::{Rfc5424, parse_rfc5424};

use penstock_api::{Bytes, Choice, Error, FlowFile, Result};

#[derive(Choice, Clone, Copy, PartialEq)]
pub(crate) enum Protocol {
    /// Connections, with TLS if there is an SSL context.
    #[choice("TCP")]
    Tcp,
    /// One message to a datagram.
    #[choice("UDP")]
    Udp,
}

/// A FlowFile's content, if it is small enough to be a message.
pub(crate) async fn content(file: &FlowFile) -> Result<Bytes> {
    const MAX_BYTES: u64 = 4 << 20;
    if file.size() > MAX_BYTES {
        return Err(Error::data(format_args!("a syslog message may have {} MB", MAX_BYTES >> 20)));
    }
    Ok(file.content().bytes().await?)
}
