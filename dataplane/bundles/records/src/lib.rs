//! Components that read, write and change records. `docs/records.md` is the guide.
//!
//! Every reader streams, and names the line or the record at which its input is bad.

#[macro_use]
mod sharing;

pub mod schemas;

mod avro;
mod avro_schema_registry;
mod convert_record;
mod csv;
mod free_form_text_record_set_writer;
mod grok_reader;
mod jolt_transform_record;
mod json;
mod lookup;
mod merge_record;
mod partition_record;
mod recoder;
mod split_record;
mod syslog_readers;
mod update_record;
mod validate_record;
mod volatile_schema_cache;
mod window;
mod xml;

pub use avro::AvroCompression;

use penstock_api::{Bundle, Entry};

pub static BUNDLE: Bundle = Bundle {
    name: "records",
    replaces: &[
        "org.apache.nifi:nifi-standard-nar",
        "org.apache.nifi:nifi-record-serialization-services-nar",
        "org.apache.nifi:nifi-registry-nar",
        "org.apache.nifi:nifi-lookup-services-nar",
        "org.apache.nifi:nifi-avro-nar",
        "org.apache.nifi:nifi-jolt-nar",
    ],
    components: &[
        Entry::processor::<avro::ConvertAvroToJson>(),
        Entry::processor::<convert_record::ConvertRecord>(),
        Entry::processor::<jolt_transform_record::JoltTransformRecord>(),
        Entry::processor::<lookup::LookupAttribute>(),
        Entry::processor::<lookup::LookupRecord>(),
        Entry::driver::<merge_record::MergeRecord>(),
        Entry::processor::<partition_record::PartitionRecord>(),
        Entry::processor::<avro::SplitAvro>(),
        Entry::processor::<split_record::SplitRecord>(),
        Entry::processor::<update_record::UpdateRecord>(),
        Entry::processor::<validate_record::ValidateRecord>(),
        Entry::service::<avro::AvroReader>(),
        Entry::service::<avro::AvroRecordSetWriter>(),
        Entry::service::<avro_schema_registry::AvroSchemaRegistry>(),
        Entry::service::<csv::CsvReader>(),
        Entry::service::<lookup::CsvRecordLookupService>(),
        Entry::service::<csv::CsvRecordSetWriter>(),
        Entry::service::<free_form_text_record_set_writer::FreeFormTextRecordSetWriter>(),
        Entry::service::<grok_reader::GrokReader>(),
        Entry::service::<json::JsonPathReader>(),
        Entry::service::<json::JsonRecordSetWriter>(),
        Entry::service::<json::JsonTreeReader>(),
        Entry::service::<lookup::SimpleCsvFileLookupService>(),
        Entry::service::<lookup::SimpleKeyValueLookupService>(),
        Entry::service::<syslog_readers::Syslog5424Reader>(),
        Entry::service::<syslog_readers::SyslogReader>(),
        Entry::service::<volatile_schema_cache::VolatileSchemaCache>(),
        Entry::service::<xml::XmlReader>(),
        Entry::service::<xml::XmlRecordSetWriter>(),
    ],
    is_self_contained: true,
    ..Bundle::BUILT_IN
};
