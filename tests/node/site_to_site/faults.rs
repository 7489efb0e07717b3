//! An edge and a hub with a bad link between them, killed in turn and started with other numbers of shards.

use super::peer::{MAX_SHARDS, QUEUED, certified, free_ports, number_of, numbered, pull, push, start};
use penstock_site_to_site::testing::{Faults, Relay};
use std::time::{Duration, Instant};

#[test]
fn none_is_lost_or_doubled() {
    transfer(6000, 4, Duration::from_millis(5));
}

#[test]
#[ignore = "takes minutes and 3 GB of disk; run it with --release"]
fn a_million_within_fifteen_minutes() {
    let took = transfer(1_000_000, 12, Duration::from_millis(50));
    assert!(took < Duration::from_secs(15 * 60));
}

const EDGE: &str = r##"
parameters: { hub: "" }
connection-defaults: { back-pressure: 0, back-pressure-size: 0 B }
input-ports: { In: { public: true, route: Hub/In } }
remote-groups: { Hub: { urls: ["#{hub}"], timeout: 5 sec, input-ports: { In: {} } } }
"##;

const HUB: &str = "
connection-defaults: { back-pressure: 0, back-pressure-size: 0 B }
input-ports: { In: { public: true, allow: [edge], route: Out } }
output-ports: { Out: { public: true } }
";

/// Gives the time from when the link first works until the edge is empty.
fn transfer(count: usize, kills: usize, one_way: Duration) -> Duration {
    let (scratch, edge_port, hub_port, mut random) =
        (certified(), free_ports(), free_ports(), fastrand::Rng::with_seed(1));
    scratch.write("edge.yaml", EDGE).write("hub.yaml", HUB);
    let edge_options = |shards| format!("--shards {shards} --param hub=127.0.0.2:{hub_port}");
    let start_edge = |shards: u16| start(&scratch, "edge", edge_port, &edge_options(shards));
    let start_hub = |shards: u16| start(&scratch, "hub", hub_port, &format!("--shards {shards}"));

    let mut edge = start_edge(2);
    for first in (0..count).step_by(count / 10) {
        push(&scratch, edge_port, "In", (first..first + count / 10).map(|number| numbered(number, 1024)));
    }
    let mut hub = start_hub(2);
    let began = Instant::now();
    // Each of the hub's ports is relayed from the same port of another loopback address.
    let relay = |port: u16| {
        let cuts = Some((Duration::from_secs(20), Duration::from_secs(7)));
        let faults =
            Faults { seed: port as u64 - hub_port as u64, loss: 0.02, delay: one_way, jitter: one_way / 500, cuts };
        Relay::start(([127, 0, 0, 2], port).into(), ([127, 0, 0, 1], port).into(), faults).unwrap()
    };
    let _relays: Vec<_> = (hub_port..hub_port + MAX_SHARDS).map(relay).collect();
    for kill in 1..=kills {
        hub.until(|hub| hub.metric(QUEUED) as usize >= count * kill / (kills + 1));
        let (shards, in_flight) =
            (random.u16(1..=MAX_SHARDS), edge.metric(&format!("{QUEUED}{{connection=\"Hub/In/in")));
        println!("{:.0?}: {} arrived and {in_flight} in flight", began.elapsed(), hub.metric(QUEUED));
        if kill % 3 != 1 {
            drop(edge);
            edge = start_edge(shards);
        }
        if kill % 3 != 2 {
            drop(hub);
            hub = start_hub(random.u16(1..=MAX_SHARDS));
        }
    }
    edge.until(|edge| edge.metric(QUEUED) == 0.0);
    let took = began.elapsed();
    println!("{count} FlowFiles took {took:.0?}");

    drop((edge, hub));
    let hub = start_hub(1);
    assert_eq!(hub.metric(QUEUED), count as f64);
    let mut numbers = pull(&scratch, hub_port, "Out", count, |flowfile| (number_of(flowfile), flowfile.content.len()));
    numbers.sort();
    assert!(numbers.into_iter().eq((0..count).map(|number| (number, 1024))));
    took
}
