//! NiFi's properties that do nothing here are never passed over in silence.

use penstock_api::{Entry, Finding, Setting, Settings};

fn entries() -> impl Iterator<Item = &'static Entry> {
    let bundles = [
        #[cfg(feature = "attributes")]
        &penstock_attributes::BUNDLE,
        #[cfg(feature = "content")]
        &penstock_content::BUNDLE,
        #[cfg(feature = "documents")]
        &penstock_documents::BUNDLE,
        #[cfg(feature = "files")]
        &penstock_files::BUNDLE,
        #[cfg(feature = "network")]
        &penstock_network::BUNDLE,
        #[cfg(feature = "programs")]
        &penstock_programs::BUNDLE,
        #[cfg(feature = "query")]
        &penstock_query::BUNDLE,
        #[cfg(feature = "records")]
        &penstock_records::BUNDLE,
        #[cfg(feature = "reporting")]
        &penstock_reporting::BUNDLE,
        #[cfg(feature = "text")]
        &penstock_text::BUNDLE,
        #[cfg(feature = "tls")]
        &penstock_tls::BUNDLE,
        #[cfg(feature = "kafka")]
        &penstock_kafka::BUNDLE,
        #[cfg(feature = "mqtt")]
        &penstock_mqtt::BUNDLE,
        #[cfg(feature = "sql")]
        &penstock_sql::BUNDLE,
        #[cfg(feature = "s3")]
        &penstock_s3::BUNDLE,
        #[cfg(feature = "sftp")]
        &penstock_sftp::BUNDLE,
        #[cfg(feature = "email")]
        &penstock_email::BUNDLE,
        #[cfg(feature = "log-stores")]
        &penstock_log_stores::BUNDLE,
        #[cfg(feature = "parquet")]
        &penstock_parquet::BUNDLE,
    ];
    bundles.into_iter().flat_map(|bundle: &penstock_api::Bundle| bundle.components)
}

/// Whether the property is refused, and whether it is noted.
fn verdict(entry: &Entry, name: &str, value: &str) -> (bool, bool) {
    let settings = Settings { properties: vec![Setting::new(name, Some(value))], ..Settings::default() };
    let configured = entry.configure("test", settings);
    let names_it = |findings: &[Finding]| findings.iter().any(|finding| finding.property.as_deref() == Some(name));
    (names_it(&configured.problems), names_it(&configured.notes))
}

#[test]
fn each_is_refused_or_noted_under_all_of_its_names() {
    let declared: Vec<_> =
        entries().flat_map(|entry| entry.spec.inert.iter().map(move |inert| (entry, inert))).collect();
    assert!(!declared.is_empty());
    for (entry, inert) in declared {
        for name in inert.was.iter().chain([&inert.name]) {
            let place = format!("{}: {name}", entry.spec.name);
            assert_eq!(verdict(entry, name, "7 changed"), (inert.is_refused, !inert.is_refused), "{place}");
            inert.unless.iter().for_each(|value| assert_eq!(verdict(entry, name, value), (false, false), "{place}"));
        }
    }
}
