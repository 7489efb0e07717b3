//! A group's FlowFile Concurrency and Outbound Policy, from the flow's file to the running node.

use crate::harness::Scratch;

/// Three FlowFiles come at once. Inside, one copy of each makes for the exit, and another takes a while.
const FLOW: &str = r#"
processors:
  Make: { type: GenerateFlowFile, schedule: 1 hour, properties: { Batch Size: 3 }, routes: { success: Work/In } }
  Left: { type: LogMessage, properties: { Log Message: "<out><${batch.output.Out}+${batch.output.Late}>" }, routes: { success: drop } }
groups:
  Work:
    POLICY
    input-ports: { In: { route: Came } }
    processors:
      Came: { type: LogMessage, properties: { Log Message: <in> }, routes: { success: [Out, Slow] } }
      Slow:
        type: ExecuteStreamCommand
        properties: { Command Path: sleep, Command Arguments: 0.1 }
        routes: { original: Done, output stream: drop, nonzero status: drop }
      Done: { type: LogMessage, properties: { Log Message: <done> }, routes: { success: Late } }
    output-ports: { Out: {}, Late: {} }
    routes: { Out: Left, Late: Left }
"#;

/// Those of the steps that are wanted, in the order in which they were logged.
fn steps(concurrency: &str, policy: &str, wanted: &[&str]) -> String {
    let policy = format!("flowfile-concurrency: {concurrency}\n    outbound-policy: {policy}");
    let scratch = Scratch::new();
    let mut node = scratch.write("flow.yaml", FLOW.replace("POLICY", &policy)).start("flow.yaml", &[]);
    let log = node.until(|node| ["<out>", "<done>"].map(|step| node.log().matches(step).count()) == [6, 3]).log();
    Vec::from_iter(log.split(['<', '>']).filter(|word| wanted.contains(word))).join(" ")
}

#[test]
fn one_flowfile_enters_only_when_the_last_is_done() {
    assert_eq!(steps("single-flowfile", "stream", &["in", "done"]), "in done in done in done");
}

#[test]
fn a_batch_enters_together_and_leaves_with_its_counts_when_all_of_it_is_done() {
    assert_eq!(steps("single-batch", "batch", &["done", "3+3"]), format!("done done done{}", " 3+3".repeat(6)));
}
