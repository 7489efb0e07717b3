use crate::Scratch;
use penstock_api::{Entry, Event, Runner, Setup};
use penstock_files::TailFile;
use std::os::unix::fs::FileExt;

const ROLLING: (&str, &str) = ("Rolling Filename Pattern", "${filename}.log.[0-9]*");
const START: &str = "Initial Start Position";

fn setup(scratch: &Scratch, more: &[(&str, &str)]) -> Setup {
    Setup::new(Entry::driver::<TailFile>(), &[&[("File to Tail", &*scratch.text_path("a.log"))], more].concat())
}

fn many(scratch: &Scratch, pattern: &str, more: &[(&str, &str)]) -> Runner {
    let own = [("tail-mode", "Multiple files"), ("Base Directory", scratch.root()), ("Files to Tail", pattern)];
    Runner::driver::<TailFile>(&[&own, more].concat())
}

/// What the next run gives.
fn next(runner: &mut Runner) -> Vec<String> {
    runner.clear().advance(Runner::SOURCE_PERIOD).texts("success")
}

#[test]
fn sends_whole_lines_once() {
    let scratch = Scratch::new();
    let mut runner = setup(&scratch, &[]).start();
    assert!(next(&mut runner).is_empty());
    scratch.write("a.log", "a\nb\r\npar");
    assert_eq!(next(&mut runner), ["a\nb\r\n"]);
    scratch.append("a.log", "t\rnext\r");
    assert_eq!(next(runner.restart(1)), ["part\r"]);
    let file = runner.file("success", 0);
    let values = ["filename", "mime.type", "tailfile.original.path"].map(|name| file.get(name).unwrap());
    assert_eq!(values, ["a.5-10.log", "text/plain", &scratch.text_path("a.log")]);
    assert!(runner.events().contains(&(Event::Receive, format!("file:{}/a.log", scratch.root()))));
}

#[test]
fn truncation_in_place_starts_again() {
    let hundred = "old line\n".repeat(100);
    for (is_stopped, new) in [(false, "new\n".to_owned()), (true, "new\n".into()), (true, "new\n".repeat(999))] {
        let scratch = Scratch::new();
        let mut runner = setup(scratch.write("a.log", &hundred), &[]).start();
        assert_eq!(next(&mut runner), [&*hundred]);
        scratch.write("a.log", &new);
        assert_eq!(next(if is_stopped { runner.restart(1) } else { &mut runner }), [new]);
    }
}

#[test]
fn the_rest_of_a_truncated_file_comes_from_its_copy() {
    let scratch = Scratch::new();
    let mut runner = setup(scratch.write("a.log", "1\n"), &[ROLLING]).start();
    next(&mut runner);
    scratch.write("a.log.1", "1\n2\n").write("a.log", "");
    assert_eq!(next(&mut runner), ["2\n"]);
    scratch.rename("a.log.1", "a.log.2").write("a.log.1", "3\n").write("a.log", "4\n");
    assert_eq!(next(&mut runner), ["3\n", "4\n"]);
}

#[test]
fn two_files_that_begin_alike_are_two_files() {
    let scratch = Scratch::new();
    let mut runner = many(scratch.write("a.csv", "id,value\n").write("b.csv", "id,value\n"), r".*\.csv", &[]);
    assert_eq!(next(&mut runner), ["id,value\n"; 2]);
    scratch.append("a.csv", "1,a\n");
    runner.restart(1);
    std::fs::remove_file(scratch.path("b.csv")).unwrap();
    scratch.write("b.csv", "id,value\n2,b\n");
    assert_eq!(next(&mut runner), ["1,a\n", "id,value\n2,b\n"]);
}

#[test]
fn a_touched_file_is_not_sent_again() {
    let scratch = Scratch::new();
    let mut runner = setup(scratch.write("a.log", "a\nb\n").age("a.log", 100), &[ROLLING]).start();
    next(&mut runner);
    scratch.age("a.log", 0);
    assert!(next(&mut runner).is_empty());
    scratch.rename("a.log", "a.log.1").write("a.log", "");
    assert!(next(&mut runner).is_empty());
    scratch.age("a.log.1", 0);
    assert!(next(runner.restart(1)).is_empty());
}

#[test]
fn zero_bytes_are_waited_out_across_a_rotation() {
    let scratch = Scratch::new();
    let mut runner =
        setup(scratch.write("a.log", "a\n\0\0\0\0\0\0\0\0"), &[ROLLING, ("reread-on-nul", "true")]).start();
    assert_eq!(next(&mut runner), ["a\n"]);
    scratch.rename("a.log", "a.log.1").write("a.log", "b\n");
    assert!(next(&mut runner).is_empty());
    std::fs::File::options().write(true).open(scratch.path("a.log.1")).unwrap().write_all_at(b"payload\n", 2).unwrap();
    assert_eq!(next(&mut runner), ["payload\n", "b\n"]);
}

#[test]
fn a_long_line_is_passed_on_and_an_endless_one_is_cut() {
    let (scratch, long) = (Scratch::new(), "x".repeat(10 << 20) + "\nok\n");
    let mut runner = setup(scratch.write("a.log", &long), &[]).start();
    assert!(next(&mut runner) == [long] && runner.bulletins().is_empty());
    scratch.append("a.log", "y".repeat(16 << 20) + "y\nok\n");
    assert_eq!(next(&mut runner).iter().map(String::len).collect::<Vec<_>>(), [16 << 20, 5]);
    assert!(runner.bulletins()[0].contains("16 MB"));
}

#[test]
fn the_position_never_runs_ahead_of_the_data() {
    let scratch = Scratch::new();
    let mut runner = setup(scratch.write("a.log", ""), &[]).start();
    next(&mut runner);
    scratch.append("a.log", "line\n".repeat(10));
    next(runner.hold_flush(true));
    assert_eq!(runner.restart(1).clear().hold_flush(false).run().texts("success"), ["line\n".repeat(10)]);
}

#[test]
fn rotations_during_a_stop_are_read_in_order() {
    let scratch = Scratch::new();
    let mut runner =
        setup(scratch.write("a.log.9", "before\n").age("a.log.9", 9).write("a.log", "1\n"), &[ROLLING]).start();
    assert_eq!(next(&mut runner), ["1\n"]);
    runner.restart(1);
    scratch.append("a.log", "2").rename("a.log", "a.log.2").write("a.log.1", "3\n").write("a.log.0.gz", "packed");
    scratch.write("a.log", "4\n");
    assert_eq!(next(&mut runner), ["2", "3\n", "4\n"]);
    assert_eq!(runner.file("success", 0).get("filename"), Some("a.log.2"));
}

#[test]
fn a_rotated_file_is_followed_for_a_while() {
    let scratch = Scratch::new();
    let mut runner = setup(scratch.write("a.log", ""), &[("Post-Rollover Tail Period", "1 hour")]).start();
    next(&mut runner);
    scratch.rename("a.log", "old").append("old", "late\nlat").write("a.log", "new\n");
    assert_eq!(next(&mut runner), ["late\n"]);
    scratch.append("old", "er").age("old", 4000);
    assert_eq!(next(&mut runner), ["later", "new\n"]);
}

#[test]
fn starts_where_it_is_told() {
    let cases = [("Beginning of Time", "0\n1\n2\n"), ("Beginning of File", "1\n2\n"), ("Current Time", "2\n")];
    for (start, expected) in cases {
        let scratch = Scratch::new();
        let mut runner =
            setup(scratch.write("a.log.1", "0\n").write("a.log", "1\n"), &[ROLLING, (START, start)]).start();
        let first = next(&mut runner);
        scratch.append("a.log", "2\n");
        assert_eq!([first, next(&mut runner)].concat().concat(), expected);
    }
}

#[test]
fn finds_many_files_by_depth_age_and_period() {
    let scratch = Scratch::new();
    scratch
        .write("a.log", "a\n")
        .write("x/b.log", "b\n")
        .write("c.log", "c\n")
        .age("c.log", 7200)
        .write("d.txt", "d\n");
    assert_eq!(next(&mut many(&scratch, r".*\.log", &[])), ["a\n", "c\n"]);
    let properties = [("Recursive Lookup", "true"), ("Maximum Age", "1 hour"), ("Lookup Frequency", "100 sec")];
    let mut runner = many(&scratch, r".*\.log", &[&properties[..], &[(START, "Current Time")]].concat());
    assert!(next(&mut runner).is_empty());
    scratch.append("x/b.log", "B\n").append("c.log", "C\n").write("e.log", "e\n");
    assert_eq!([next(&mut runner), next(&mut runner)], [vec!["B\n"], vec!["C\n", "e\n"]]);
}

#[test]
fn a_file_that_is_rotated_to_a_matching_name_is_read_once() {
    let scratch = Scratch::new();
    let mut runner = many(scratch.write("a.log", "1\n"), ".*", &[("Lookup Frequency", "0 sec")]);
    let mut seen = next(&mut runner);
    scratch.append("a.log", "2\n").rename("a.log", "a.1.log").write("a.log", "3\n");
    seen.extend(next(&mut runner));
    scratch.rename("a.1.log", "a.2.log").append("a.log", "4\n").rename("a.log", "a.1.log").write("a.log", "5\n");
    seen.extend([next(runner.restart(1)), next(&mut runner)].concat());
    seen.sort();
    assert_eq!(seen.concat(), "1\n2\n3\n4\n5\n");
}

#[test]
fn keeps_the_lines_of_a_message_together() {
    let scratch = Scratch::new();
    let properties = [("Line Start Pattern", r"\d"), ("Max Buffer Size", "10 B")];
    let mut runner = setup(scratch.write("a.log", "1 a\n b 2\n3 c\n"), &properties).start();
    assert_eq!(next(&mut runner), ["1 a\n b 2\n"]);
    scratch.append("a.log", " d\n e\n f\n");
    assert_eq!(next(runner.restart(1)), ["3 c\n d\n e\n"]);
}

#[test]
fn delimits_as_minifi_does() {
    let scratch = Scratch::new();
    let mut runner =
        setup(scratch.write("a.log", "a;b\n;c;d"), &[("Input Delimiter", ";"), ("Batch Size", "2")]).start();
    assert_eq!(runner.run().texts("success"), ["a;", "b\n;"]);
    assert_eq!(runner.file("success", 1).get("filename"), Some("a.2-4.log"));
    assert_eq!(next(&mut runner), ["c;"]);
    let mut runner = setup(&scratch, &[("Input Delimiter", ";"), ("Result Mode", "Flow file per batch")]).start();
    assert_eq!(next(&mut runner), ["a;b\n;c;"]);
    assert_eq!(setup(&scratch, &[("Input Delimiter", "ab"), ("Rolling Filename Pattern", "[a")]).problems().len(), 2);
}
