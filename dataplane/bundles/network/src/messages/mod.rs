//! What ListenSyslog, ListenTCP and ListenUDP share: taking messages from sockets, many to a commit.

mod collector;
pub mod datagrams;
pub mod framing;
pub mod streams;

use penstock_api::net::interface_address;
use penstock_api::{Charset, Fault, FlowFile, Origin, Relationship, Result};
use penstock_tls::Names;
use std::net::{IpAddr, SocketAddr};

/// How one component turns messages into FlowFiles.
pub trait Intake: 'static {
    /// The attributes that all of a sender's FlowFiles share.
    fn origin(&self, sender: SocketAddr, port: u16, names: Option<&Names>) -> Origin;

    /// The most messages in a FlowFile, and what goes between them.
    fn batching(&self) -> (usize, &[u8]);

    /// `message` is `None` for a batch.
    fn classify(&self, file: &mut FlowFile, message: Option<&[u8]>) -> Relationship;

    /// Where the start of a message goes that is too long or was cut short. With `None` it is dropped.
    fn damaged(&self) -> Option<Relationship> {
        None
    }

    fn keeps_empty(&self) -> bool {
        true
    }
}

/// A delimiter as it is typed, with `\n`, `\r` and `\t`.
pub fn delimiter(text: &str, charset: Charset) -> Result<Vec<u8>, Fault> {
    if text.is_empty() {
        return Err(Fault::invalid("the delimiter must not be empty"));
    }
    Ok(charset.encode(&unescape(text)).into_owned())
}

pub fn unescape(text: &str) -> String {
    text.replace("\\n", "\n").replace("\\r", "\r").replace("\\t", "\t")
}

/// `None` is every interface.
pub fn local_address(interface: Option<&str>) -> Result<Option<IpAddr>> {
    interface.map(str::trim).filter(|name| !name.is_empty()).map(interface_address).transpose()
}

/// `Receive Buffer Size`, which is the longest message.
pub fn check_message_bytes(bytes: u64) -> Result<(), Fault> {
    if (1..=1 << 30).contains(&bytes) {
        Ok(())
    } else {
        Err(Fault::invalid("`Receive Buffer Size` must be 1 B to 1 GB"))
    }
}
