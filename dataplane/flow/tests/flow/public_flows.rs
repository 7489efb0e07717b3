//! Flows that other people published, which the repository does not hold.

use penstock_flow::{Kind, read, scopes, write_definition, write_yaml};

#[test]
#[ignore = "needs PENSTOCK_PUBLIC_FLOWS to name a folder of NiFi flows"]
fn public_flows_parse_and_convert() {
    let folder = std::env::var("PENSTOCK_PUBLIC_FLOWS").expect("PENSTOCK_PUBLIC_FLOWS is not set");
    let paths = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let paths = Vec::from_iter(paths.filter(|path| path.extension().is_some_and(|end| end != "md" && end != "tsv")));
    assert!(!paths.is_empty());
    for path in &paths {
        let reading = read(&std::fs::read(path).unwrap());
        assert_eq!(reading.problems, [], "{path:?}");
        let flow = reading.flow.unwrap();
        let mut problems = scopes(&flow, &[]).1;
        problems.retain(|problem| problem.kind != Kind::Environment);
        assert_eq!(problems, [], "{path:?}");

        assert!(crate::flow(write_yaml(&flow)) == flow, "{path:?} changed on its way through YAML");
        let again = crate::flow(write_definition(&flow, &|_| None).0);
        for (before, after) in flow.root.descendants().iter().zip(again.root.descendants()) {
            assert_eq!(before.connections, after.connections, "{path:?}");
        }
    }
    println!("{} flows", paths.len());
}
