//! Records, schemas, RecordPath, and the interfaces of the services that read, write and look up records.
//!
//! A reader fills one [`Record`] again and again, and its values keep their buffers, so a stream of records of one
//! shape allocates nothing. No input panics: [`MAX_DEPTH`] bounds the stack, and [`MAX_RECORD_BYTES`] and
//! [`Budget`] the heap.

pub mod avro;
pub mod json;
pub mod number;
pub mod path;

mod budget;
mod convert;
mod lookup;
mod read;
mod record;
mod registry;
mod schema;
mod shape;
mod tally;
mod time;
mod types;
mod value;
mod widening;
mod write;

pub use budget::Budget;
pub use lookup::Lookup;
pub use path::RecordPath;
pub use read::{Pending, Pull, RecordReader, RecordSource, Records, Typing};
pub use record::Record;
pub use registry::{SchemaCache, SchemaRegistry};
pub use schema::{Field, Schema};
pub use shape::Shape;
pub use tally::Tally;
pub use time::{TimeFormat, TimeFormats};
pub use types::Type;
pub use value::Value;
pub use widening::Widening;
pub use write::{Encoder, Output, RecordWriter, Written};

/// How deep records, arrays and maps may nest.
pub const MAX_DEPTH: usize = 127;
/// The most input that one record may take.
pub const MAX_RECORD_BYTES: usize = 64 << 20;
/// The most fields that one record may have.
pub const MAX_FIELDS: usize = 100_000;
