//! What the connectors to message brokers share: FlowFiles cut into messages, and messages gathered into FlowFiles.
//!
//! Messages cross to a client library in batches of about [`BATCH_BYTES`], however large the FlowFile. A message that
//! cannot be read as records leaves none of its records among those of the others.

mod identity;
mod lone;
mod outbox;
mod pieces;
mod recoding;

pub use identity::client_name;
pub use lone::LoneWriter;
pub use outbox::{Outbox, Receipt};
pub use pieces::{Cut, Pieces, unescape};
pub use recoding::{Additions, Recoded, Recoding};

/// A batch ends with the message that takes it past this.
pub const BATCH_BYTES: usize = 4 << 20;
pub const BATCH_MESSAGES: usize = 10_000;
