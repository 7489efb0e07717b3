//! Looking values up by a key.

mod attribute;
mod csv_file;
mod key_value;
mod record;

pub use attribute::LookupAttribute;
pub use csv_file::{CsvRecordLookupService, SimpleCsvFileLookupService};
pub use key_value::SimpleKeyValueLookupService;
pub use record::LookupRecord;
