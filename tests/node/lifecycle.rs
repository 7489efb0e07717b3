//! `start`, `stop`, `restart`, `status`, `diagnostics` and `top`; systemd's notifications; and log files.

use crate::command_line::TICK;
use crate::harness::{PROGRAM, Scratch, eventually, free_port, request, tool};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use socket2::{Domain, Socket, Type};
use std::net::{SocketAddr, TcpListener};
use std::os::unix::net::UnixDatagram;
use std::process::Stdio;
use std::time::Duration;

/// Dropping it kills whatever runs in the background.
struct Background(Scratch);

impl Background {
    fn with(flow: &str) -> Background {
        let scratch = Scratch::new();
        scratch.write("flow.yaml", flow);
        Background(scratch)
    }

    fn start(&self, options: &[&str]) -> (i32, String) {
        self.0.penstock(&[&["start", "flow.yaml", "--shards", "2", "--health", "off"], options].concat())
    }

    #[track_caller]
    fn started(flow: &str, options: &[&str]) -> Background {
        let this = Background::with(flow);
        let (code, text) = this.start(options);
        assert!(code == 0 && text.contains("running as process"), "{text}");
        this
    }

    fn status(&self) -> Value {
        serde_json::from_str(&self.0.penstock(&["status", "--json"]).1).unwrap()
    }

    /// `whom` is `process` or `supervisor`.
    fn signal(&self, whom: &str, signal: Signal) -> Value {
        let id = self.status()[whom].clone();
        kill_process(Pid::from_raw(id.as_i64().unwrap() as i32).unwrap(), signal).unwrap();
        id
    }

    /// `kill -9`, and then it waits for the node to be back.
    fn crash(&self) {
        let killed = self.signal("process", Signal::KILL);
        eventually(|| Some(self.status()).is_some_and(|status| status["state"] == "ok" && status["process"] != killed));
    }

    #[track_caller]
    fn stop(&self, options: &[&str], expected: &str) {
        let (code, text) = self.0.penstock(&[&["stop"], options].concat());
        assert!(code == 0 && text.starts_with(expected), "{text}");
        assert_eq!(self.status()["state"], "stopped");
    }

    fn log(&self) -> String {
        std::fs::read_to_string(self.0.path("data/logs/penstock.log")).unwrap()
    }
}

impl Drop for Background {
    fn drop(&mut self) {
        self.0.penstock(&["stop", "--timeout", "0 sec"]);
    }
}

fn listener(port: u16) -> String {
    let receive = format!("type: ListenHTTP, properties: {{ Listening Port: {port} }}, routes: {{ success: Log }}");
    format!(
        "processors:\n  In: {{ {receive} }}\n  Log: {{ type: LogAttribute, enabled: false, routes: {{ success: drop }} }}"
    )
}

/// It never finishes with its one FlowFile.
const HANG: &str = "
processors:
  Tick: { type: GenerateFlowFile, schedule: 1 hour, routes: { success: Hang } }
  Hang:
    type: ExecuteStreamCommand
    properties: { Command Path: /bin/sh, Command Arguments: '-c;touch begun && exec sleep 3600' }
    routes: { original: drop, output stream: drop, nonzero status: drop }
";

#[test]
fn kill_9_heals_by_itself_and_loses_nothing() {
    let port = free_port();
    let node = Background::started(&listener(port), &[]);
    for round in 1..=3 {
        assert_eq!(request(port, "POST", "/contentListener", b"kept").unwrap().0, 200);
        node.crash();
        assert_eq!([&node.status()["crashes"], &node.status()["queued"]], [round, round]);
    }
    let (code, text) = node.0.penstock(&["status"]);
    assert!(code == 0 && text.contains("SIGKILL") && text.contains("3 FlowFiles"), "{text}");
    assert!(node.start(&[]).1.contains("already"));
    node.stop(&[], "stopped");
    assert!(node.log().contains("started again in 400ms") && node.log().trim_end().ends_with("stopped"));
    assert_eq!(node.0.penstock(&["status"]).0, 1);
    node.stop(&[], "no node is running");
}

#[test]
fn start_says_why_it_failed_and_leaves_nothing_behind() {
    let node = Background::with(&TICK.replace("GenerateFlowFile", "GenerateFlowFil"));
    let (code, text) = node.start(&[]);
    assert!(code == 1 && text.contains("did you mean `GenerateFlowFile`"), "{text}");
    node.0.write("flow.yaml", TICK);
    let (code, text) = node.start(&["--memory", "1KB"]);
    assert!(code == 2 && text.contains("--memory must be at least"), "{text}");
    assert_eq!(node.status()["state"], "stopped");
}

#[test]
fn start_names_a_source_that_cannot_listen_and_the_node_goes_on_trying() {
    let port = free_port();
    let (taken, node) = (TcpListener::bind(("0.0.0.0", port)).unwrap(), Background::with(&listener(port)));
    let (code, text) = node.start(&[]);
    assert!(code == 1 && text.contains("not ready: In: "), "{text}");
    drop(taken);
    eventually(|| node.status()["state"] == "ok");
}

#[test]
fn settings_that_have_gone_bad_are_not_tried_for_ever() {
    let node = Background::with(TICK);
    node.0.write("node.toml", "");
    assert_eq!(node.start(&["--config", "node.toml"]).0, 0);
    node.0.write("node.toml", "shard = 1");
    node.signal("process", Signal::KILL);
    eventually(|| node.status()["state"] == "stopped");
    assert!(node.log().contains("unknown field `shard`") && node.log().contains("gives up"), "{}", node.log());
}

#[test]
fn restart_gives_a_new_process_and_does_not_discard_a_second_time() {
    let node = Background::started(TICK, &["--discard-orphans"]);
    eventually(|| node.status()["queued"] == 1);
    let before = node.status();
    assert_eq!(node.0.penstock(&["restart"]).0, 0);
    let after = node.status();
    assert!(after["process"] != before["process"] && after["supervisor"] == before["supervisor"]);
    assert!(after["state"] == "ok" && after["crashes"] == 0, "{after}");

    node.0.write("flow.yaml", TICK.replace("Log:", "Show:").replace("Log }", "Show }"));
    let (code, text) = node.0.penstock(&["restart"]);
    assert!(code == 1 && text.contains("in Tick/success/Log"), "{text}");
}

#[test]
fn a_crash_keeps_the_edits_that_take_file_would_drop_and_sighup_reaches_the_node() {
    let node = Background::started(TICK, &["--take", "file"]);
    let (api, tick) = (node.0.api(), node.0.api().processor("Tick"));
    node.0.write("flow.yaml", TICK.replace("tock", "reloaded"));
    node.signal("supervisor", Signal::HUP);
    eventually(|| api.get(&tick).to_string().contains("reloaded"));
    api.change(&tick, serde_json::json!({ "comments": "edited" }));
    node.crash();
    assert_eq!(api.get(&tick)["component"]["comments"], "edited");
}

#[test]
fn a_processor_that_hangs_cannot_keep_stop_from_ending() {
    for (grace, options, outcome) in [("1 sec", &[][..], "stopped"), ("1 hour", &["--timeout", "1 sec"], "killed")] {
        let node = Background::started(HANG, &["--grace", grace]);
        eventually(|| node.0.path("begun").exists());
        node.stop(options, outcome);
        assert!(node.0.penstock(&["inspect"]).1.contains("Tick/success/Hang"), "its FlowFile is still queued");
    }
}

#[test]
fn a_node_and_a_supervisor_that_are_suspended_are_found_and_stopped() {
    let node = Background::started(TICK, &[]);
    node.signal("process", Signal::STOP);
    node.signal("supervisor", Signal::STOP);
    let report: Value = serde_json::from_str(&node.0.penstock(&["diagnostics"]).1).unwrap();
    assert_eq!(report["status"]["state"], "suspended");
    assert!(report["process"]["threads"].as_array().unwrap().iter().any(|thread| thread["Name"] == "shard-1"));
    node.stop(&[], "stopped");
}

#[test]
fn a_node_outlives_its_supervisor_and_is_stopped_like_a_plain_run() {
    let node = Background::started(TICK, &[]);
    node.signal("supervisor", Signal::KILL);
    eventually(|| node.status()["supervisor"].is_null());
    assert!(node.status()["state"] == "ok" && node.0.penstock(&["restart"]).1.contains("is a `penstock run`"));
    node.stop(&[], "stopped");
    assert!(node.log().trim_end().ends_with("stopped"));

    let plain = node.0.start("flow.yaml", &[]);
    assert_eq!(node.status()["process"], plain.id());
    node.stop(&[], "stopped");
}

#[test]
fn a_data_directory_may_be_deeper_than_a_socket_address() {
    let (node, deep) = (Background::with(TICK), "deep/".repeat(30));
    let codes = [node.start(&["--data", &deep]).0]
        .into_iter()
        .chain(["restart", "status", "stop"].map(|command| node.0.penstock(&[command, "--data", &deep]).0));
    assert_eq!(codes.collect::<Vec<_>>(), [0; 4]);
}

#[test]
fn the_node_starts_while_a_client_that_met_itself_holds_the_health_port() {
    let (node, address) = (Background::with(TICK), SocketAddr::from(([127, 0, 0, 1], free_port())));
    let client = Socket::new(Domain::IPV4, Type::STREAM, None).unwrap();
    client.bind(&address.into()).and_then(|()| client.connect(&address.into())).unwrap();
    assert!(TcpListener::bind(address).is_err());
    let (code, text) = node.0.penstock(&["start", "flow.yaml", "--health", &address.to_string()]);
    assert!(code == 0 && node.status()["state"] == "ok", "{text}");
    // A reset frees the port now, as TIME_WAIT would in a minute.
    client.set_linger(Some(Duration::ZERO)).unwrap();
    drop(client);
    eventually(|| request(address.port(), "GET", "/health", b"").is_some_and(|reply| reply.0 == 200));
}

#[test]
fn systemd_hears_when_the_node_is_ready_and_its_journal_gets_no_password() {
    let (node, api) = (Background::with(TICK), format!("127.0.0.1:{}", free_port()));
    let systemd = UnixDatagram::bind(node.0.path("notify")).unwrap();
    systemd.set_read_timeout(Some(Duration::from_secs(120))).unwrap();
    let hear = |word: &str| {
        let mut message = [0; 1024];
        while !systemd.recv(&mut message).is_ok_and(|length| message[..length].ends_with(word.as_bytes())) {
            assert_ne!(node.status()["state"], "stopped");
        }
    };
    let mut command = node.0.command(&["run", "flow.yaml", "--health", "off", "--api", &api]);
    let process = command.env("NOTIFY_SOCKET", node.0.path("notify")).stderr(Stdio::piped()).spawn().unwrap();
    hear("\nREADY=1");
    assert_eq!(node.status()["state"], "ok");
    node.stop(&[], "stopped");
    hear("STOPPING=1");
    let journal = String::from_utf8(process.wait_with_output().unwrap().stderr).unwrap();
    assert!(journal.contains("`penstock password`") && !node.0.path("data/access/passwords").exists(), "{journal}");
}

const CHATTER: &str = "
processors:
  Tick: { type: GenerateFlowFile, properties: { Batch Size: 100 }, routes: { success: Log } }
  Log: { type: LogAttribute, routes: { success: drop } }
";

#[test]
fn log_files_rotate_and_hold_whole_lines() {
    let options = ["--log-file", "logs/node.log", "--log-size", "20KB", "--log-keep", "2", "--log-format", "json"];
    let scratch = Scratch::new();
    let mut node = scratch.write("flow.yaml", CHATTER).start("flow.yaml", &options);
    node.until(|node| node.metric("penstock_component_flowfiles_in_total") > 1000.0);
    assert_eq!(node.log(), "");
    node.stop();
    assert_eq!(scratch.files("logs").len(), 3);
    for text in scratch.files("logs").iter().map(|path| std::fs::read_to_string(path).unwrap()) {
        assert!(text.len() <= 20 << 10 && text.lines().all(|line| serde_json::from_str::<Value>(line).is_ok()));
    }
}

#[test]
fn a_log_that_no_one_reads_holds_up_neither_the_flow_nor_its_stop() {
    let node = Background::with(CHATTER);
    let mut command = node.0.command(&["run", "flow.yaml", "--health", "off", "--shards", "1"]);
    let mut process = command.stderr(Stdio::piped()).spawn().unwrap();
    // That is far more than the pipe and the backlog hold.
    eventually(|| {
        let report: Value = serde_json::from_str(&node.0.penstock(&["diagnostics"]).1).unwrap();
        report["flow"]["components"].as_array().into_iter().flatten().any(|it| it["files_in"].as_u64() > Some(30_000))
    });
    node.stop(&[], "stopped");
    assert!(process.wait().unwrap().success());
}

#[test]
fn top_prints_its_tables_once_for_a_pipe_and_until_q_for_a_terminal() {
    let node = Background::started(TICK, &[]);
    eventually(|| node.status()["queued"] == 1);
    let (code, text) = node.0.penstock(&["top", "--interval", "50 millis"]);
    let row = |name| text.lines().find(|line| line.starts_with(name)).unwrap().split_whitespace().nth(1);
    assert_eq!(
        (code, row("Tick/success/Log"), row("Tick "), row("Log ")),
        (0, Some("1"), Some("running"), Some("disabled"))
    );
    assert!(text.contains("SHARD") && !text.contains('\x1b'), "{text}");

    let terminal = "
import os, pty, subprocess, sys, termios
outer, inner = pty.openpty()
usual, shown = termios.tcgetattr(inner), b''
top = subprocess.Popen(sys.argv[1:], stdin=inner, stdout=inner, close_fds=True)
while shown.count(b'q: quit') < 3:
    shown += os.read(outer, 65536)
os.write(outer, b'q')
while not shown.endswith(b'?1049l'):
    shown += os.read(outer, 65536)
print(top.wait(), termios.tcgetattr(inner) == usual, b'Tick/success/Log' in shown)
";
    let data = node.0.path("data").display().to_string();
    let command = ["60", "python3", "-c", terminal, PROGRAM, "top", "--data", &data, "--interval", "50 millis"];
    assert_eq!(tool("timeout", &command), "0 True True\n");
}
