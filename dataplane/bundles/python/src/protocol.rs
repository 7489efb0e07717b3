//! What a process says to the node.
//!
//! A frame is two little-endian 32-bit lengths, then JSON, then bytes. The node sends an order, and the process makes
//! calls until it says [`Call::End`]. The node writes only an order or the answer to a question, which the process is
//! waiting to read, so neither can block the other.
//!
//! The FlowFiles of a batch are numbered from 0, and each one's content has the same number.

use serde::Deserialize;
use serde_json::{Map, Value};
use std::collections::BTreeMap;

pub const MAX_FRAME_BYTES: usize = 96 << 20;
/// About the most content or records that go in one frame.
pub const PIECE_BYTES: usize = 1 << 20;

pub type State = BTreeMap<String, String>;

#[derive(Deserialize)]
pub enum Call {
    Log {
        level: Level,
        text: String,
    },
    Count {
        name: String,
        amount: i64,
    },
    /// It is getting on, and a script has taken that many of the batch.
    Progress {
        taken: usize,
    },
    /// The bytes are a piece of new content.
    Write {
        content: u64,
        is_last: bool,
    },
    /// The bytes are lines of JSON, each after `=` if it has the schema that was read, or else after `?`.
    Results {
        to: String,
        partition: Vec<(String, String)>,
    },
    /// One call of the user's code has succeeded. The state is all of it, if it has changed. Then this is a question,
    /// whose answer says whether the node has taken the outcome.
    Done {
        moves: Vec<Move>,
        keeps_original: bool,
        state: Option<State>,
    },
    /// One call has failed, or with no cause has rolled back.
    Failed {
        files: Vec<u64>,
        cause: Option<String>,
        penalizes: bool,
    },
    End {
        value: Value,
        cause: Option<String>,
        is_yielding: bool,
    },

    // These are questions.
    Read {
        content: u64,
        offset: u64,
        length: u64,
    },
    Create {
        parents: Vec<u64>,
    },
    Evaluate {
        property: Option<String>,
        text: String,
        file: Option<u64>,
        attributes: BTreeMap<String, String>,
    },
    LookUp {
        property: String,
        keys: Map<String, Value>,
    },
    Records {
        file: u64,
    },
    State {},
}

#[derive(Deserialize)]
pub enum Level {
    Debug,
    Info,
    Warn,
    Error,
}

#[derive(Deserialize)]
pub struct Move {
    pub file: u64,
    /// `None` removes it.
    pub to: Option<String>,
    pub edits: BTreeMap<String, Option<String>>,
    pub content: u64,
    pub is_penalized: bool,
}
