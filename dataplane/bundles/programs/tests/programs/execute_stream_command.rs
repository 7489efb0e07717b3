use crate::{Pairs, setup, stream_script};
use penstock_api::{Runner, Setup};

fn run(setup: Setup, content: impl AsRef<[u8]>, attributes: Pairs) -> Runner {
    let mut runner = setup.start();
    runner.enqueue(content, attributes).run_until(|runner| !runner.files("original").is_empty()).run();
    runner
}

#[test]
fn arguments_are_split_as_in_nifi_and_no_shell_reads_them() {
    let properties = [
        ("Command Path", "${tool}"),
        ("Command Arguments", "<%s>,a b,,\"c,d\",${name}"),
        ("Argument Delimiter", ","),
        ("Output MIME Type", "a/b"),
    ];
    let runner = run(setup("ExecuteStreamCommand", &properties), "in", &[("tool", "printf"), ("name", "$(id);*")]);
    let (output, original) = (runner.file("output stream", 0), runner.file("original", 0));
    assert_eq!((output.text(), original.text()), ("<a b><><c,d><$(id);*>".into(), "in".into()));
    for file in [output, original] {
        let names = ["execution.command", "execution.command.args", "execution.status", "execution.error", "mime.type"];
        assert_eq!(names.map(|name| file.get(name).unwrap()), ["printf", "<%s>,a b,,\"c,d\",$(id);*", "0", "", "a/b"]);
    }
}

#[test]
fn numbered_arguments_go_in_order_and_stay_whole() {
    let properties = [
        ("Command Path", "printf"),
        ("Command Arguments Strategy", "Dynamic Property Arguments"),
        ("command.argument.10", "${name}"),
        ("command.argument.9", "<%s>"),
    ];
    let output = run(setup("ExecuteStreamCommand", &properties), "", &[("name", "a;\"b")]).file("output stream", 0);
    assert_eq!((&*output.text(), output.get("execution.command.args")), ("<a;\"b>", Some("<%s>\ta;\"b")));
}

#[test]
fn large_content_streams_both_ways_beside_a_flood_of_errors() {
    let content = Vec::from_iter((0..6_000_000u32).map(|n| (n % 251) as u8));
    let output = run(stream_script("tee /dev/stderr", &[]), &content, &[]).file("output stream", 0);
    assert!(output.content == content);
    assert_eq!(output.get("execution.error").unwrap(), String::from_utf8_lossy(&content[..4000]));
}

#[test]
fn a_program_need_not_read_its_input_or_be_given_any() {
    assert_eq!(run(stream_script("head -c 2", &[]), vec![b'a'; 2 << 20], &[]).texts("output stream"), ["aa"]);
    assert_eq!(run(stream_script("cat", &[("Ignore STDIN", "true")]), "in", &[]).texts("output stream"), [""]);
}

#[test]
fn a_failure_keeps_its_output_and_is_penalized() {
    for (ending, status) in [("exit 3", "3"), ("kill -9 $$", "137")] {
        let file =
            run(stream_script(&format!("echo out; echo why >&2; {ending}"), &[]), "", &[]).file("nonzero status", 0);
        assert_eq!((file.get("execution.status"), file.get("execution.error")), (Some(status), Some("why\n")));
        assert!(file.is_penalized && file.text() == "out\n");
    }
}

#[test]
fn output_can_go_to_an_attribute_from_a_new_directory() {
    let folder = tempfile::tempdir().unwrap();
    let directory = format!("{}/${{place}}", folder.path().display());
    let more =
        [("Working Directory", &*directory), ("Output Destination Attribute", "out"), ("Max Attribute Length", "3")];
    let mut runner = run(stream_script("basename $PWD; exit 1", &more), "", &[("place", "abcdef")]);
    assert_eq!(runner.assert_routed(&[("original", 1)]).file("original", 0).get("out"), Some("abc"));
}

#[test]
fn a_missing_program_leaves_the_flowfile_queued() {
    let mut runner = setup("ExecuteStreamCommand", &[("Command Path", "/no/such/program")]).start();
    runner.enqueue("", &[]).run_until(|runner| !runner.bulletins().is_empty()).assert_routed(&[]);
    assert!(runner.queued() == 1 && runner.bulletins()[0].contains("cannot run `/no/such/program`"));
    assert!(
        stream_script("", &[("Argument Delimiter", "ab"), ("command.argument.3", "${a:no()}")]).problems()[0]
            .contains("argument.3")
    );
}
