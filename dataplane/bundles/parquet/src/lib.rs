//! The reader and the writer of Apache Parquet.
//!
//! The `parquet` crate encodes and decodes columns, off the shards. This one turns records into columns and back.

mod column;
mod footer;
mod layout;
mod reader;
mod remote;
mod scalar;
mod spelling;
mod writer;

use penstock_api::{Bundle, Entry};

pub static BUNDLE: Bundle = Bundle {
    name: "parquet",
    replaces: &["org.apache.nifi:nifi-parquet-nar"],
    components: &[Entry::service::<reader::ParquetReader>(), Entry::service::<writer::ParquetRecordSetWriter>()],
    depends_on: &[&penstock_records::BUNDLE],
    is_self_contained: true,
    ..Bundle::BUILT_IN
};
