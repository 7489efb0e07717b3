//! NiFi's and MiNiFi's own files.
//!
//! The formats wrap the same components and differ mostly in spelling. So each has a small reader for its outer
//! layer, and they share the readers of groups and components, which list every format's spelling of a setting.

mod binding;
mod connection;
mod contexts;
mod decrypt;
mod definition;
mod extension;
mod group;
mod importer;
mod json;
mod later_relationships;
mod minifi;
mod minifi_cpp;
mod ports;
mod reporting;
mod types;
mod xml;

pub use decrypt::decrypt;
pub use definition::{NifiType, write_definition};
pub(crate) use json::read_json;
pub(crate) use minifi::read_minifi;
pub use types::nifi_type;
pub(crate) use xml::read_xml;
