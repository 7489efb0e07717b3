//! NiFi's properties that do nothing here are never passed over in silence.

use penstock_api::{Entry, Finding, Setting, Settings};

/// Whether the property is refused, and whether it is noted.
fn verdict(entry: &Entry, name: &str, value: &str) -> (bool, bool) {
    let settings = Settings { properties: vec![Setting::new(name, Some(value))], ..Settings::default() };
    let configured = entry.configure("test", settings);
    let names_it = |findings: &[Finding]| findings.iter().any(|finding| finding.property.as_deref() == Some(name));
    (names_it(&configured.problems), names_it(&configured.notes))
}

#[test]
fn each_is_refused_or_noted_under_all_of_its_names() {
    let registry = penstock::registry();
    let declared: Vec<_> =
        registry.entries().flat_map(|entry| entry.spec.inert.iter().map(move |inert| (entry, inert))).collect();
    assert!(!declared.is_empty());
    for (entry, inert) in declared {
        for name in inert.was.iter().chain([&inert.name]) {
            let place = format!("{}: {name}", entry.spec.name);
            assert_eq!(verdict(entry, name, "7 changed"), (inert.is_refused, !inert.is_refused), "{place}");
            inert.unless.iter().for_each(|value| assert_eq!(verdict(entry, name, value), (false, false), "{place}"));
        }
    }
}
