//! Avro, in its container or bare.

mod codec;
mod container;
mod convert_to_json;
mod data;
mod reader;
mod split;
mod writer;

pub use convert_to_json::ConvertAvroToJson;
pub use reader::AvroReader;
pub use split::SplitAvro;
pub use writer::{AvroCompression, AvroRecordSetWriter};
