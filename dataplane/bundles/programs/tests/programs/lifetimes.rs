//! A program has the node's CPUs, and neither it nor what it starts outlives its component or the node.

use crate::{process_script, stream_script};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

/// Starts a second process, writes both ids, and waits.
const SCRIPT: &str = "sleep 120 & echo $$ $! > new; mv new ids; wait";

fn ids(folder: &Path) -> Vec<String> {
    std::fs::read_to_string(folder.join("ids")).unwrap_or_default().split_whitespace().map(Into::into).collect()
}

fn is_reaped(id: &str) -> bool {
    !Path::new("/proc").join(id).exists()
}

/// Reaping an orphan is up to the machine's first process.
fn is_dead(id: &str) -> bool {
    std::fs::read_to_string(format!("/proc/{id}/stat")).map_or(true, |stat| stat.contains(") Z "))
}

#[track_caller]
fn eventually(condition: impl Fn() -> bool) {
    let began = Instant::now();
    while !condition() {
        assert!(began.elapsed() < Duration::from_secs(60), "it never came about");
        std::thread::sleep(Duration::from_millis(5));
    }
}

#[test]
fn a_stop_kills_and_reaps() {
    for has_input in [false, true] {
        let folder = tempfile::tempdir().unwrap();
        let more = [("Working Directory", folder.path().to_str().unwrap())];
        let mut runner = if has_input { stream_script(SCRIPT, &more) } else { process_script(SCRIPT, &more) }.start();
        runner.enqueue("", &[]).run_until(|_| !ids(folder.path()).is_empty());
        let ids = ids(folder.path());
        runner.stop().run_until(|_| is_reaped(&ids[0]) && is_dead(&ids[1])).assert_routed(&[]);
        assert_eq!(runner.queued(), u64::from(has_input));
    }
}

#[test]
fn a_component_that_is_dropped_kills_and_reaps() {
    let folder = tempfile::tempdir().unwrap();
    let mut runner = process_script(SCRIPT, &[("Working Directory", folder.path().to_str().unwrap())]).start();
    runner.run_until(|_| !ids(folder.path()).is_empty());
    drop(runner);
    let ids = ids(folder.path());
    eventually(|| is_reaped(&ids[0]) && is_dead(&ids[1]));
}

/// It runs itself again as the node.
#[test]
fn the_nodes_death_kills() {
    if let Ok(folder) = std::env::var("PENSTOCK_TEST_FOLDER") {
        process_script(SCRIPT, &[("Working Directory", &folder)]).start().run_until(|_| false);
    }
    let folder = tempfile::tempdir().unwrap();
    let mut node = Command::new(std::env::current_exe().unwrap());
    node.arg("the_nodes_death_kills").env("PENSTOCK_TEST_FOLDER", folder.path()).stdout(Stdio::null());
    let mut node = node.spawn().unwrap();
    eventually(|| !ids(folder.path()).is_empty());
    assert!(!ids(folder.path()).iter().any(|id| is_dead(id)));
    node.kill().and_then(|()| node.wait()).unwrap();
    eventually(|| ids(folder.path()).iter().all(|id| is_dead(id)));
}

#[test]
fn a_program_is_not_pinned_with_its_shard() {
    use rustix::thread::{CpuSet, sched_getcpu, sched_setaffinity};
    let allowed = || {
        let mut runner = process_script("grep Cpus_allowed_list /proc/self/status", &[]).start();
        runner.run_until(|runner| !runner.files("success").is_empty()).texts("success").concat()
    };
    let (before, mut one) = (allowed(), CpuSet::new());
    if !before.contains(['-', ',']) {
        eprintln!("NOT TESTED: pinning cannot be seen with one CPU");
    }
    one.set(sched_getcpu());
    sched_setaffinity(None, &one).unwrap();
    assert_eq!(allowed(), before);
}
