use crate::Scratch;
use penstock_api::{Event, Runner};
use penstock_files::DeleteFile;

#[test]
fn deletes_only_within_its_directory() {
    let scratch = Scratch::new();
    scratch.write("in/a", "").write("in/full/b", "").write("outside", "");
    let mut runner =
        Runner::processor::<DeleteFile>(&[("Directory Path", &scratch.text_path("in")), ("Filename", "${n}")]);
    for name in ["a", "a", "../outside", &scratch.text_path("outside"), "full", "."] {
        runner.enqueue("", &[("n", name)]);
    }
    runner.run().assert_routed(&[("success", 1), ("not found", 1), ("failure", 4)]);
    assert_eq!(scratch.names(), ["in/full/b", "outside"]);
    assert!(runner.events().iter().any(|event| event.0 == Event::RemoteInvocation && event.1.ends_with("/in/a")));
}
