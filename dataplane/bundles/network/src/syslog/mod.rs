//! Syslog's formats. Nothing here does I/O, and no input makes it panic.

mod message;

pub use crate::messages::framing::{Frame, Framer, Framing};
pub use message::{Message, parse};

use penstock_api::Choice;

#[derive(Choice, Clone, Copy, PartialEq)]
pub(crate) enum Protocol {
    /// Connections, with TLS if there is an SSL context.
    #[choice("TCP")]
    Tcp,
    /// One message to a datagram.
    #[choice("UDP")]
    Udp,
}
