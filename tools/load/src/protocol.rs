//! What the generator needs from a protocol. To add one, implement `Protocol` in a file here and give it a subcommand.

pub(crate) mod http;
pub(crate) mod site_to_site;
pub(crate) mod syslog;
pub(crate) mod tcp;

use std::ops::Range;

use crate::failure::Failure;
use crate::report::LatencyUntil;

/// Shared by all threads. Pacing, timeouts, reconnecting and counting are the caller's job, and it may drop any of
/// these futures; a connection whose `send` failed or was dropped is never used again.
pub(crate) trait Protocol: Send + Sync + 'static {
    type Connection: 'static;

    fn profile(&self) -> Profile;

    async fn connect(&self) -> Result<Self::Connection, Failure>;

    /// Sends the messages with these sequence numbers, which share one outcome.
    async fn send(&self, connection: &mut Self::Connection, sequences: Range<u64>) -> Result<Receipt, Failure>;

    /// Fails, without waiting, if the connection was lost since the last send.
    fn check(&self, connection: &mut Self::Connection) -> Result<(), Failure>;

    /// For protocols where dropping a connection could lose what was sent on it.
    async fn close(&self, _connection: Self::Connection) -> Result<(), Failure> {
        Ok(())
    }
}

pub(crate) struct Profile {
    pub name: &'static str,
    pub target: String,
    pub latency_until: LatencyUntil,
    /// The most messages that one `send` takes.
    pub batch_max: u64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Receipt {
    pub verdict: Verdict,
    /// Whether the connection can carry another send.
    pub reusable: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Verdict {
    /// `bytes` leaves out headers and framing.
    Accepted {
        bytes: u64,
    },
    Refused {
        status: u16,
    },
}

impl Receipt {
    pub(crate) fn accepted(bytes: usize) -> Self {
        Self { verdict: Verdict::Accepted { bytes: bytes as u64 }, reusable: true }
    }
}

/// How many messages fill a write to a stream. Beyond 64 KiB the system call no longer matters.
fn messages_per_write(message_bytes: usize) -> u64 {
    (64 * 1024 / (message_bytes as u64 + 1)).max(1)
}
