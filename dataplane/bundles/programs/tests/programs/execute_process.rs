use crate::{process_script, setup};
use penstock_api::{Event, Runner};

fn until_output(runner: &mut Runner, text: &str) {
    runner.run_until(|runner| runner.texts("success").concat().contains(text));
}

#[test]
fn each_run_makes_one_flowfile_for_the_node() {
    let properties =
        [("Command", "printf"), ("Command Arguments", "<%s> a \"b c\" $HOME"), ("Output MIME type", "a/b")];
    let mut runner = setup("ExecuteProcess", &properties).shards(3).start();
    until_output(&mut runner, "<a><b c><$HOME>");
    let file = runner.run().assert_routed(&[("success", 1)]).file("success", 0);
    let names = ["command", "command.arguments", "mime.type"];
    assert_eq!(names.map(|name| file.get(name).unwrap()), ["printf", properties[1].1, "a/b"]);
    assert_eq!(runner.events(), [(Event::Create, "Created from command: printf <%s> a b c $HOME".into())]);
    runner.advance(Runner::SOURCE_PERIOD).run_until(|runner| runner.files("success").len() == 2);
}

#[test]
fn errors_are_warnings_or_output() {
    let script = "echo why >&2; pwd";
    let mut runner = process_script(script, &[("Working Directory", "/")]).start();
    runner.run_until(|runner| runner.texts("success") == ["/\n"] && runner.bulletins() == ["why"]);
    until_output(&mut process_script(script, &[("Redirect Error Stream", "true")]).start(), "why\n/");
}

#[test]
fn batches_hold_whole_lines() {
    let folder = tempfile::tempdir().unwrap();
    let script = r"printf 'a\r\nb\rc'; until [ -e go ]; do sleep 0.01; done; printf 'd\ne'";
    let more =
        [("Batch Duration", "20 ms"), ("Working Directory", folder.path().to_str().unwrap()), ("MIME Type", "a/b")];
    let mut runner = process_script(script, &more).schedule(std::time::Duration::from_millis(1)).start();
    until_output(&mut runner, "b\n");
    assert_eq!((runner.texts("success").concat(), runner.file("success", 0).get("mime.type")), ("a\nb\n".into(), None));
    std::fs::write(folder.path().join("go"), "").unwrap();
    until_output(&mut runner, "a\nb\ncd\ne\n");
}

#[test]
fn a_missing_program_is_reported() {
    let mut runner = setup("ExecuteProcess", &[("Command", "/no/such/program")]).start();
    runner.run_until(|runner| runner.bulletins().iter().any(|text| text.contains("cannot run"))).assert_routed(&[]);
    assert!(
        setup("ExecuteProcess", &[("Command", "a"), ("Argument Delimiter", "ab")]).problems()[0]
            .contains("one character")
    );
}
