//! Penstock to Penstock.

use std::net::UdpSocket;
use std::num::NonZeroU64;
use std::time::Duration;

use futures_lite::future::{or, zip};
use penstock_site_to_site::testing::{Faults, FlowFile, Memory, Relay};
use penstock_site_to_site::{NodeId, quic};

use crate::fixtures::*;

const EDGE: NodeId = NodeId(1);

fn small(count: usize) -> Vec<FlowFile> {
    (0..count).map(|index| flowfile(index, 1024)).collect()
}

fn cap(bytes_per_second: u64) -> Option<quic::Throttle> {
    NonZeroU64::new(bytes_per_second).map(quic::Throttle::new)
}

fn relay(hub: &Hub, faults: Faults) -> Relay {
    Relay::start(ANY_PORT.parse().unwrap(), hub.serve_quic(tls("hub")), faults).unwrap()
}

#[test]
fn pushes_and_pulls_in_order_and_learns_the_new_uuids() {
    run(async {
        for compress in [false, true] {
            let (hub, edge, sent) = (Hub::new(), Watched::new(), assortment());
            let (address, outbox, inbox) = (hub.serve_quic(tls("hub")), outbox(&sent), Memory::default());
            hub.outbox.extend(sent.clone());
            let [to, from] = ["in", "out-id"].map(|port| quic::Remote { compress, ..remote(address, port) });
            let both = or(to.push(&edge.context, EDGE, &outbox), from.pull(&edge.context, EDGE, &inbox));
            during(both, zip(confirmed(&outbox, sent.len()), confirmed(&hub.outbox, sent.len()))).await;
            for (sender, arrived) in [(&outbox, hub.inbox.drain()), (&hub.outbox, inbox.drain())] {
                assert_same(&arrived, &sent);
                assert_eq!(*sender.confirmed(), Vec::from_iter(arrived.iter().map(|flowfile| Some(flowfile.uuid))));
            }
            assert_eq!(*edge.failures.borrow(), []);
        }
    });
}

#[test]
fn nothing_is_lost_or_doubled_over_a_bad_link_with_a_sender_that_keeps_stopping() {
    run(async {
        let (mut hub, mut edge, sent) = (Hub::new(), Watched::new(), small(12_000));
        hub.watched.context.limits.timeout = Duration::from_secs(1);
        edge.context.limits.timeout = Duration::from_secs(1);
        let (delay, jitter) = (Duration::from_millis(10), Duration::from_micros(300));
        let relay = relay(&hub, Faults { seed: 7, loss: 0.02, delay, jitter, cuts: None });
        let (remote, outbox) = (remote(relay.address(), "in"), outbox(&sent));
        for stop_at in [1000, 3000] {
            during(remote.push(&edge.context, EDGE, &outbox), hub.inbox.until(|inbox| inbox.queued() > stop_at)).await;
        }
        during(remote.push(&edge.context, EDGE, &outbox), async {
            hub.inbox.until(|inbox| inbox.queued() > 6000).await;
            relay.cut(true);
            edge.hears("in time").await;
            relay.cut(false);
            confirmed(&outbox, sent.len()).await;
        })
        .await;
        assert_same(&hub.inbox.drain(), &sent);
    });
}

#[test]
fn a_large_flowfile_resumes_where_the_link_broke() {
    run(async {
        let (hub, mut edge, sent) = (Hub::new(), Watched::new(), [flowfile("a", 10), flowfile("large", 4 << 20)]);
        edge.context.limits.timeout = Duration::from_secs(1);
        let relay = relay(&hub, Faults::default());
        let remote = quic::Remote { throttle: cap(4 << 20), ..remote(relay.address(), "in") };
        let outbox = outbox(&sent);
        during(remote.push(&edge.context, EDGE, &outbox), async {
            hub.inbox.until(|inbox| inbox.written_bytes() > 1 << 20).await;
            relay.cut(true);
            edge.hears("in time").await;
            relay.cut(false);
            confirmed(&outbox, 2).await;
        })
        .await;
        assert_same(&hub.inbox.drain(), &sent);
        assert_eq!(hub.inbox.written_bytes(), 10 + (4 << 20));
    });
}

#[test]
fn an_abandoned_transfer_is_dropped_by_the_receiver_and_the_next_one_works() {
    run(async {
        let (hub, edge, next) = (Hub::new(), Watched::new(), small(3));
        let remote = remote(hub.serve_quic(tls("hub")), "in");
        let (first, second) = (outbox(&[flowfile("large", 4 << 20)]), outbox(&next));
        let slow = quic::Remote { throttle: cap(200_000), ..remote.clone() };
        during(slow.push(&edge.context, EDGE, &first), hub.inbox.until(|inbox| inbox.written_bytes() > 0)).await;
        hub.inbox.until(|inbox| inbox.open_deliveries() == 0).await;
        during(remote.push(&edge.context, EDGE, &second), confirmed(&second, 3)).await;
        assert_same(&hub.inbox.drain(), &next);
        during(remote.push(&edge.context, EDGE, &first), confirmed(&first, 1)).await;
        assert_eq!(hub.inbox.drain()[0].content.len(), 4 << 20);
    });
}

#[test]
fn a_receiver_that_fills_up_confirms_what_it_stored_and_holds_the_rest_back() {
    run(async {
        let (hub, edge) = (Hub::new(), Watched::new());
        hub.inbox.set_capacity(1);
        let (remote, outbox) = (remote(hub.serve_quic(tls("hub")), "in"), outbox(&[flowfile("large", 5 << 20)]));
        during(remote.push(&edge.context, EDGE, &outbox), async {
            confirmed(&outbox, 1).await;
            outbox.extend(small(10));
            tokio::time::sleep(Duration::from_millis(200)).await;
            assert_eq!((outbox.queued(), hub.inbox.drain().len()), (10, 1));
            confirmed(&outbox, 11).await;
        })
        .await;
        assert_eq!(*edge.failures.borrow(), []);
    });
}

#[test]
fn a_slow_link_leaves_the_backlog_in_the_queue() {
    run(async {
        let (hub, edge, outbox) = (Hub::new(), Watched::new(), outbox(&small(5000)));
        let remote = quic::Remote { throttle: cap(100_000), ..remote(hub.serve_quic(tls("hub")), "in") };
        during(remote.push(&edge.context, EDGE, &outbox), confirmed(&outbox, 100)).await;
        assert!(5000 - outbox.queued() - outbox.confirmed().len() < 1000);
    });
}

#[test]
fn peers_share_by_load_and_a_dead_one_gets_nothing() {
    run(async {
        let (idle, busy, edge, outbox) = (Hub::new(), Hub::new(), Watched::new(), Memory::default());
        busy.inbox.set_load(9000);
        let dead = UdpSocket::bind(ANY_PORT).unwrap();
        let peers = [dead.local_addr().unwrap(), busy.serve_quic(tls("busy")), idle.serve_quic(tls("idle"))];
        let remote = quic::Remote::new(peers.map(|peer| peer.to_string()).into(), "in", tls("edge"));
        let send_one = async || {
            let count = outbox.confirmed().len();
            outbox.extend(small(1));
            confirmed(&outbox, count + 1).await;
        };
        during(remote.push(&edge.context, EDGE, &outbox), async {
            while idle.inbox.queued() == 0 || busy.inbox.queued() == 0 {
                send_one().await;
            }
            let before = busy.inbox.queued();
            for _ in 0..220 {
                send_one().await;
            }
            assert!((15..=25).contains(&(busy.inbox.queued() - before)));
        })
        .await;
    });
}

/// Shards of one node that have these inboxes. The first has the fixed port.
fn shards(
    first: &Hub,
    inboxes: &[Memory],
    fixed: &UdpSocket,
) -> Vec<(Hub, tokio::task::JoinHandle<penstock_site_to_site::Error>)> {
    let others = inboxes[1..].iter().map(|_| UdpSocket::bind(ANY_PORT).unwrap());
    let sockets: Vec<_> = [fixed.try_clone().unwrap()].into_iter().chain(others).collect();
    let ports: Vec<_> = sockets.iter().map(|socket| socket.local_addr().unwrap().port()).collect();
    let shard = |(inbox, socket): (&Memory, UdpSocket)| {
        let hub = Hub { node: first.node, inbox: inbox.clone(), ..Hub::new() };
        hub.ports.0.borrow_mut()[0].1 = inbox.clone();
        let task = hub.serve_shard(tls("hub"), socket, ports.clone());
        (hub, task)
    };
    inboxes.iter().zip(sockets).map(shard).collect()
}

#[test]
fn a_lane_follows_its_mark_when_the_receiver_restarts_with_other_shards() {
    run(async {
        let (hub, edge, sent) = (Hub::new(), Watched::new(), small(4000));
        let fixed = UdpSocket::bind(ANY_PORT).unwrap();
        let (remote, outbox) = (remote(fixed.local_addr().unwrap(), "in"), outbox(&sent));
        let lane = penstock_site_to_site::Source::lane(&outbox, hub.node).await.unwrap().id;
        during(remote.push(&edge.context, EDGE, &outbox), async {
            for (count, until) in [(2, 500), (3, 2000), (5, 4000)] {
                let owner = (lane.0 % count as u128) as usize;
                let inbox = |shard| if shard == owner { hub.inbox.clone() } else { Memory::default() };
                let inboxes: Vec<_> = (0..count).map(inbox).collect();
                inboxes.iter().enumerate().for_each(|(shard, inbox)| inbox.set_shard(shard, count));
                let running = shards(&hub, &inboxes, &fixed);
                confirmed(&outbox, until).await;
                running.iter().for_each(|(_, task)| task.abort());
            }
        })
        .await;
        assert_same(&hub.inbox.drain(), &sent);
    });
}

#[test]
fn every_shard_is_pulled_from_by_the_shard_that_owns_its_lane() {
    run(async {
        let (fixed, edge) = (UdpSocket::bind(ANY_PORT).unwrap(), Watched::new());
        let hubs = shards(&Hub::new(), &[(); 3].map(|()| Memory::default()), &fixed);
        hubs.iter().for_each(|(hub, _)| hub.outbox.extend(small(50)));
        let (remote, inboxes) = (remote(fixed.local_addr().unwrap(), "out"), [Memory::default(), Memory::default()]);
        inboxes.iter().enumerate().for_each(|(shard, inbox)| inbox.set_shard(shard, 2));
        let pulling = or(remote.pull(&edge.context, EDGE, &inboxes[0]), remote.pull(&edge.context, EDGE, &inboxes[1]));
        during(pulling, async {
            for (hub, _) in &hubs {
                confirmed(&hub.outbox, 50).await;
            }
        })
        .await;
        assert_eq!(inboxes[0].queued() + inboxes[1].queued(), 150);
        assert_eq!(*edge.failures.borrow(), []);
    });
}

#[test]
fn a_peer_at_its_limits_is_cut_off_and_others_are_not() {
    run(async {
        let (mut hub, greedy, modest) = (Hub::new(), Watched::new(), Watched::new());
        hub.watched.context.limits.connections_per_peer = 1;
        hub.watched.context.limits.flowfile.content_bytes = 2000;
        let remote = remote(hub.serve_quic(tls("hub")), "in");
        let (first, second, third) = (outbox(&small(1)), outbox(&small(1)), outbox(&small(1)));
        during(remote.push(&greedy.context, EDGE, &first), async {
            confirmed(&first, 1).await;
            during(remote.push(&greedy.context, EDGE, &second), greedy.hears("limit of 1 connections")).await;
            let other = quic::Remote { tls: tls("other"), ..remote.clone() };
            during(other.push(&modest.context, NodeId(2), &third), confirmed(&third, 1)).await;
            first.extend([flowfile("large", 2001)]);
            greedy.hears("2001 bytes of content, and the limit is 2000").await;
        })
        .await;
        assert_eq!(hub.inbox.queued(), 2);
    });
}
