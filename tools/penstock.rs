//! Penstock with the bundles that its Cargo features choose. `docs/bundles.md` says how to build on it.

pub use penstock_api as api;
pub use penstock_tools::{main, stateless};

use penstock_api::Registry;

macro_rules! registry {
    ($($feature:literal => $bundle:ident),* $(,)?) => {{
        let mut registry = Registry::default();
        $(
            #[cfg(feature = $feature)]
            registry.bundles.push(&$bundle::BUNDLE);
            #[cfg(not(feature = $feature))]
            registry.absent.push(penstock_tools::absent_bundle($feature, include_str!("../docs/components/README.md")));
        )*
        registry
    }};
}

pub fn registry() -> Registry {
    registry![
        "attributes" => penstock_attributes,
        "content" => penstock_content,
        "documents" => penstock_documents,
        "email" => penstock_email,
        "files" => penstock_files,
        "kafka" => penstock_kafka,
        "log-stores" => penstock_log_stores,
        "mqtt" => penstock_mqtt,
        "network" => penstock_network,
        "parquet" => penstock_parquet,
        "programs" => penstock_programs,
        "python" => penstock_python,
        "query" => penstock_query,
        "records" => penstock_records,
        "reporting" => penstock_reporting,
        "s3" => penstock_s3,
        "sftp" => penstock_sftp,
        "sql" => penstock_sql,
        "text" => penstock_text,
        "tls" => penstock_tls,
    ]
}
