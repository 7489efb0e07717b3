//! Differences between flows, and the secrets that they must not show.

use crate::{SAMPLES, flow};
use penstock_api::Registry;
use penstock_flow::{Flow, What, diff, read, redact, scopes, write_yaml};

fn identified(source: &str) -> Flow {
    let mut flow = flow(source);
    flow.identify();
    flow
}

#[test]
fn a_flow_that_is_saved_and_read_back_has_no_differences_even_with_new_ids() {
    let registry = Registry::default();
    for sample in SAMPLES {
        let mut before = read(sample.as_bytes()).flow.unwrap();
        before.identify();
        assert_eq!(diff(&before, &identified(&write_yaml(&before)), &registry), []);
        before.rename_ids(&registry, &|id| format!("new {id}"));
        assert_eq!(diff(&before, &identified(&write_yaml(&before)), &registry), []);
    }
}

#[test]
fn differences_are_by_id_and_mask_secrets() {
    let version = |secret: &str, name: &str| {
        identified(&format!(
            "parameters: {{token: {{value: {secret}, sensitive: true}}}}
processors:
  A: {{type: X, properties: {{Password: {secret}, Header: {secret}, Key Password: '#{{token}}'}}, sensitive: [Header]}}
  {name}: {{type: X}}"
        ))
    };
    let (before, after) = (version("hunter2", "B"), version("swordfish", "C"));
    let changes = diff(&before, &after, &Registry::default());
    let count = |what: &What| if let What::Changed(differences) = what { differences.len() } else { 0 };
    let outline: Vec<_> = changes.iter().map(|change| (change.name.as_str(), count(&change.what))).collect();
    assert_eq!(outline, [("B", 0), ("flow parameters", 1), ("A", 2), ("C", 0)]);
    let shown = format!("{changes:?}") + &write_yaml(&redact(&after, &Registry::default(), None));
    assert!(!shown.contains("hunter2") && !shown.contains("swordfish") && shown.contains("#{token}"), "{shown}");
}

#[test]
fn a_provider_reads_files_as_editors_save_them_and_only_in_its_directory() {
    let directory = tempfile::tempdir().unwrap();
    std::fs::create_dir(directory.path().join("secrets")).unwrap();
    std::fs::write(directory.path().join("secrets/token"), "\u{feff}two words \r\n").unwrap();
    std::fs::write(directory.path().join("outside"), "x").unwrap();
    let flow = flow(format!(
        "parameter-context: files
parameter-contexts:
  environment: {{provider: environment, parameters: {{CARGO_PKG_NAME: null}}}}
  files:
    provider: files
    directory: {}/secrets
    inherits: [environment]
    parameters: {{token: {{sensitive: true}}, ../outside: null, absent: null}}",
        directory.path().display()
    ));
    let lookup = scopes(&flow, &[]).0.remove(0).lookup;
    assert_eq!(
        [lookup.get("token"), lookup.get("CARGO_PKG_NAME")],
        [Ok(Some("two words ")), Ok(Some("penstock-flow"))]
    );
    assert!(lookup.get("../outside").unwrap_err().to_string().contains("cannot be the name of a file"));
    assert!(lookup.get("absent").unwrap_err().to_string().contains("secrets/absent"));
}
