//! The bundle's components, in the real engine.

mod caches;
mod control_rate;
mod distribute_load;
mod enforce_order;
mod monitor_activity;
mod remote_cache;
mod stateless;
mod update_attribute;
mod wait_notify;

use penstock_api::{Entry, Output, Registry, Runner, Setup};
use std::sync::atomic::AtomicU16;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

type Pairs<'a> = &'a [(&'a str, &'a str)];

const SECOND: Duration = Duration::from_secs(1);

fn entry(name: &str) -> Entry {
    *Registry { bundles: vec![&penstock_attributes::BUNDLE, &penstock_tls::BUNDLE], ..Registry::default() }
        .find(name)
        .unwrap()
}

fn setup(name: &str, properties: Pairs) -> Setup {
    Setup::new(entry(name), properties)
}

/// Adds a server with a port of its own, and the clients `cache` and `same cache`.
fn with_cache(setup: Setup, server: Pairs) -> Setup {
    static PORT: AtomicU16 = AtomicU16::new(5000);
    let port = PORT.fetch_add(1, Relaxed).to_string();
    let client = entry("DistributedMapCacheClientService");
    setup
        .service("cache", client, &[("Server Hostname", "localhost"), ("Server Port", &port)])
        .service("same cache", client, &[("Server Hostname", "127.0.0.1"), ("Server Port", &port)])
        .service("server", entry("DistributedMapCacheServer"), &[server, &[("Port", &port)]].concat())
}

/// Runs until FlowFiles have crossed between shards, which waits for flushes.
fn settle(runner: &mut Runner) -> &mut Runner {
    runner.advance(Duration::from_millis(20)).run()
}

/// Does what a loop from `wait` does.
fn lap(runner: &mut Runner) -> &mut Runner {
    let waiting = runner.files("wait");
    for file in &waiting {
        let attributes = Vec::from_iter(file.attributes.iter().map(|(name, value)| (&**name, &**value)));
        runner.enqueue(&file.content, &attributes);
    }
    settle(runner.clear())
}

fn sorted(mut texts: Vec<String>) -> Vec<String> {
    texts.sort();
    texts
}

fn values(files: Vec<Output>, name: &str) -> Vec<String> {
    files.iter().map(|file| file.get(name).unwrap_or("-").to_owned()).collect()
}

#[track_caller]
fn assert_problem(setup: Setup, cause: &str) {
    let problems = setup.problems();
    assert!(problems.iter().any(|problem| problem.contains(cause)), "no `{cause}` in {problems:?}");
}
