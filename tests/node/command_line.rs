//! What scripts rely on: output, exit codes and settings.

use crate::harness::{ROOT, Scratch, request};
use serde_json::{Value, json};

pub const TICK: &str = "
processors:
  Tick: { type: GenerateFlowFile, schedule: 1 hour, properties: { Custom Text: tock }, routes: { success: Log } }
  Log: { type: LogAttribute, enabled: false, routes: { success: drop } }
";

#[test]
fn validate_gives_every_problem_with_its_place_and_a_suggestion() {
    let flow = "
processors:
  In:
    type: GenerateFlowFile
    properties: { Batch Size: many }
    routes: { sucess: Log }
  Log: { type: LogAtribute }
  Loop: { type: UpdateAttribute, routes: { success: { to: Loop, prioritizers: [org.example.Random] } } }
";
    let scratch = Scratch::new();
    let (code, text) = scratch.write("flow.yaml", flow).penstock(&["validate", "flow.yaml"]);
    assert_eq!(code, 1);
    for expected in [
        "flow.yaml:5:31: invalid: In: `Batch Size`",
        "did you mean `success`",
        "flow.yaml:7:16: unsupported",
        "did you mean `LogAttribute`",
        "there is no prioritizer `org.example.Random`",
    ] {
        assert!(text.contains(expected), "{expected} is not in {text}");
    }
    let report: Value = serde_json::from_str(&scratch.penstock(&["validate", "flow.yaml", "--json"]).1).unwrap();
    assert_eq!((&report["valid"], &report["problems"][2]["kind"]), (&json!(false), &json!("unsupported")));
    assert_eq!(scratch.penstock(&["run", "flow.yaml"]).0, 1);
    assert!(!scratch.path("data").exists());
}

#[test]
fn convert_gives_nifi_the_keys_that_every_version_2_knows() {
    let text = Scratch::new().write("flow.yaml", TICK).penstock(&["convert", "flow.yaml", "--to", "nifi"]).1;
    let definition: Value = serde_json::from_str(&text).unwrap();
    assert_eq!(definition["flowContents"]["processors"][0]["properties"], json!({ "generate-ff-custom-text": "tock" }));
}

#[test]
fn expr_evaluates_and_wrong_usage_exits_with_2() {
    let scratch = Scratch::new();
    assert_eq!(scratch.penstock(&["expr", "${a:toUpper()}", "--attr", "a=b=c"]), (0, "B=C\n".into()));
    assert_eq!(scratch.penstock(&["expr", "${a:toUper()}"]).0, 1);
    for wrong in [&["run"][..], &["run", "f", "--memory", "lots"], &["run", "f", "--shards", "0"], &["nonsense"]] {
        assert_eq!(scratch.penstock(wrong).0, 2, "{wrong:?}");
    }
}

#[test]
fn a_changed_file_is_applied_and_its_queues_are_kept() {
    let scratch = Scratch::new();
    let mut node = scratch.write("flow.yaml", TICK).start("flow.yaml", &[]);
    node.until(|node| node.metric("penstock_queue_flowfiles") == 1.0);
    assert!(scratch.penstock(&["run", "flow.yaml", "--health", "off"]).1.contains("another Penstock process has it"));
    node.stop();

    let (code, text) = scratch
        .write("flow.yaml", TICK.replace("Log:", "Show:").replace("Log }", "Show }"))
        .penstock(&["run", "flow.yaml", "--health", "off"]);
    assert!(code == 1 && text.contains("1 in Tick/success/Log"), "{text}");

    let flow = TICK.replace("enabled: false", "properties: { Log Payload: true }").replace("tock", "new");
    let mut node = scratch.write("flow.yaml", flow).start("flow.yaml", &["--shards", "3"]);
    node.until(|node| node.log().contains("\ttock") && node.log().contains("\tnew"));
}

#[test]
fn a_flag_wins_over_the_settings_file() {
    let scratch = Scratch::new();
    scratch.write("flow.yaml", TICK).write("node.toml", "data = ['kept']\nlog-format = 'text'");
    let mut node = scratch.start("flow.yaml", &["--config", "node.toml", "--log-format", "json"]);
    node.until(|node| node.log().contains(r#""message":"ready after"#));
    assert!(scratch.path("kept/manifest").exists());
    assert_eq!(request(node.health, "GET", "/health/cluster", b"").unwrap().0, 503);
    let (code, text) = scratch.write("node.toml", "shard = 1").penstock(&["run", "flow.yaml", "--config", "node.toml"]);
    assert!(code == 2 && text.contains("unknown field `shard`"), "{text}");
}

#[test]
fn doctor_checks_the_machine() {
    let text = Scratch::new().penstock(&["doctor"]).1;
    assert!(
        ["kernel", "io_uring: available", "memlock", "file system", "flush latency", "socket buffers"]
            .iter()
            .all(|check| text.contains(check))
    );
}

#[test]
fn the_man_pages_and_completions_know_the_subcommands() {
    let scratch = Scratch::new();
    assert_eq!(scratch.penstock(&["manual", "man"]).0, 0);
    let page = scratch.files("man").into_iter().find(|path| path.ends_with("penstock-run.1")).unwrap();
    assert!(std::fs::read_to_string(page).unwrap().contains(r"\-\-shards"));
    for shell in ["bash", "zsh", "fish"] {
        assert!(scratch.penstock(&["completions", shell]).1.contains("shards"), "{shell}");
    }
}

#[test]
#[cfg_attr(not(feature = "full"), ignore = "the reference is that of `--features full`")]
fn the_component_reference_is_fresh() {
    let scratch = Scratch::new();
    assert_eq!(scratch.penstock(&["components", "--write", "pages"]).0, 0);
    let pages = |directory| {
        scratch
            .files(directory)
            .into_iter()
            .map(|path| (path.file_name().unwrap().to_owned(), std::fs::read(path).unwrap()))
    };
    let written = format!("{ROOT}/docs/components");
    assert!(pages("pages").eq(pages(&written)), "run `penstock components --write docs/components`");
}
