//! Components for JSON and XML.
//!
//! A document that must be in memory has a limit of size and of depth, and a large one is worked on away from its
//! shard. Nothing that a document or a schema refers to is ever loaded.

pub mod jolt;
pub mod xml;

mod allowance;
mod attribute_order;
mod attributes_to_csv;
mod attributes_to_json;
mod destination;
mod evaluate_json_path;
mod evaluate_xpath;
mod flatten_json;
mod jolt_transform_json;
mod json;
mod json_schema;
mod json_schema_registry;
mod place;
mod query;
mod split_json;
mod split_xml;
mod validate_json;
mod whole;

pub use attributes_to_csv::AttributesToCsv;
pub use attributes_to_json::AttributesToJson;
pub use evaluate_json_path::EvaluateJsonPath;
pub use evaluate_xpath::EvaluateXPath;
pub use flatten_json::FlattenJson;
pub use jolt_transform_json::JoltTransformJson;
pub use json_schema_registry::StandardJsonSchemaRegistry;
pub use query::Path as JsonPathText;
pub use split_json::SplitJson;
pub use split_xml::SplitXml;
pub use validate_json::ValidateJson;

use penstock_api::{Bundle, Entry};

pub static BUNDLE: Bundle = Bundle {
    name: "documents",
    replaces: &["org.apache.nifi:nifi-standard-nar", "org.apache.nifi:nifi-jolt-nar"],
    components: &[
        Entry::processor::<AttributesToCsv>(),
        Entry::processor::<AttributesToJson>(),
        Entry::processor::<EvaluateJsonPath>(),
        Entry::processor::<EvaluateXPath>(),
        Entry::processor::<FlattenJson>(),
        Entry::processor::<JoltTransformJson>(),
        Entry::processor::<SplitJson>(),
        Entry::processor::<SplitXml>(),
        Entry::processor::<ValidateJson>(),
        Entry::service::<StandardJsonSchemaRegistry>(),
    ],
    is_self_contained: true,
    ..Bundle::BUILT_IN
};
