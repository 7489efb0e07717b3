//! Lineage, order, back pressure, and what becomes of FlowFiles in doubt.

use crate::ends::STREAMS;
use crate::node::Pair;
use penstock_api::Event;
use penstock_remote::site_to_site::NodeId;
use penstock_storage::sim::{Faults, SimDisk};
use std::collections::BTreeSet;

fn started(pull: bool) -> Pair {
    let mut pair = Pair::new(0, pull);
    pair.sender.start(2);
    pair.receiver.start(2);
    pair
}

fn stall_journal(disk: &SimDisk, stall: bool) {
    disk.set_faults(Faults { only: ".journal", stall, ..Faults::default() });
}

#[test]
fn send_and_receive_events_name_each_others_flowfile_and_order_is_kept() {
    for pull in [false, true] {
        let pair = started(pull);
        let count = pair.make(10);
        pair.deliver(count);
        (0..50).for_each(|_| pair.step());
        let named = |uri: &str| uri.strip_prefix("quic://127.0.0.1:").unwrap().split_once('/').unwrap().1.to_owned();
        let sent = pair.sender.events(Event::Send).into_iter().map(|(own, uri)| (own, named(&uri)));
        let received = pair.receiver.events(Event::Receive).into_iter().map(|(own, uri)| (named(&uri), own));
        let (sent, received) = (BTreeSet::from_iter(sent), BTreeSet::from_iter(received));
        assert_eq!((sent.len(), &sent), (count as usize, &received));
        let arrived = pair.arrived();
        assert!((0..STREAMS).all(|stream| arrived.iter().filter(|number| *number % STREAMS == stream).is_sorted()));
    }
}

#[test]
fn nothing_is_offered_or_confirmed_before_it_is_durable() {
    let pair = started(false);
    pair.deliver(pair.make(1));
    stall_journal(&pair.sender.disk, true);
    pair.make(2);
    (0..500).for_each(|_| pair.step());
    assert_eq!(pair.receiver.queued(0), Some(STREAMS.into()));

    stall_journal(&pair.receiver.disk, true);
    stall_journal(&pair.sender.disk, false);
    pair.run_until(|pair| pair.receiver.queued(0) == Some(2 * u64::from(STREAMS)));
    (0..500).for_each(|_| pair.step());
    assert_eq!(pair.in_flight(), Some(STREAMS.into()));
}

#[test]
fn the_receivers_back_pressure_leaves_the_backlog_with_the_sender() {
    let mut pair = started(false);
    pair.receiver.plan.connections[0].max_count = 10;
    pair.receiver.start(2);
    let count = u64::from(pair.make(50));
    (0..3000).for_each(|_| pair.step());
    let [waiting, in_flight, arrived] =
        [pair.sender.queued(0), pair.in_flight(), pair.receiver.queued(0)].map(Option::unwrap);
    assert!((10..=20).contains(&arrived) && waiting > count / 2, "{waiting}, {in_flight}, {arrived}");
    assert_eq!(waiting + in_flight + arrived, count);
}

#[test]
fn what_is_in_doubt_goes_to_no_other_node_until_it_is_released() {
    let mut pair = started(false);
    pair.deliver(pair.make(1));
    let gone = pair.receiver.engine().node().id();
    stall_journal(&pair.receiver.disk, true);
    pair.make(2);
    pair.run_until(|pair| pair.in_flight() == Some(STREAMS.into()));
    pair.receiver.disk = SimDisk::new(9);
    pair.receiver.start(1);
    let advice = format!("restart with --release-in-doubt {gone:x}");
    pair.run_until(|pair| pair.sender.bulletins().iter().any(|bulletin| bulletin.contains(&advice)));
    // Until the sender has seen the old link fail, it may tag new FlowFiles for the node that is gone.
    pair.make(3);
    let expected = [Some(STREAMS.into()); 2];
    pair.run_until(|pair| pair.receiver.queued(0) == expected[1]);
    (0..500).for_each(|_| pair.step());
    assert_eq!([pair.in_flight(), pair.receiver.queued(0)], expected);

    pair.sender.settings.release = vec![NodeId(gone.into())];
    pair.sender.start(3);
    pair.deliver(2 * STREAMS);
    let mut arrived = pair.arrived();
    arrived.sort();
    assert_eq!(arrived, Vec::from_iter(STREAMS..3 * STREAMS));
}
