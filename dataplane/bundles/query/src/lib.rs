//! QueryRecord, on embedded SQLite. A query can only read its own FlowFile's records, and never runs on a shard.

mod cells;
mod database;
mod functions;
mod query_record;
mod translate;

use penstock_api::{Bundle, Entry};

pub static BUNDLE: Bundle = Bundle {
    name: "query",
    replaces: &["org.apache.nifi:nifi-standard-nar"],
    components: &[Entry::processor::<query_record::QueryRecord>()],
    is_self_contained: true,
    ..Bundle::BUILT_IN
};
