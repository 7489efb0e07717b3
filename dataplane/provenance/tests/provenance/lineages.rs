//! Lineage, and how little it reads.

use crate::ends::{Ends, numbered};
use crate::mill::{Mill, ask, everything};
use crate::rig::{Rig, ms};
use penstock_provenance::{Direction, Event, Kind};
use penstock_storage::provenance::{IdSet, Reader};
use std::collections::BTreeSet;

/// The FlowFiles that can be reached from one, by the plainest means.
fn reach(all: &[Event], start: u64, is_down: bool) -> BTreeSet<u64> {
    let links = all.iter().flat_map(|event| event.parents.iter().map(|parent| (*parent, event.flowfile)));
    let links: Vec<_> = links.map(|(parent, child)| if is_down { (parent, child) } else { (child, parent) }).collect();
    let mut found = BTreeSet::from([start]);
    while let Some(link) = links.iter().find(|link| found.contains(&link.0) && !found.contains(&link.1)) {
        found.insert(link.1);
    }
    found
}

#[test]
fn it_follows_forks_clones_joins_and_hand_overs_in_both_directions() {
    let (_mill, _rig, run) = Mill::worked(3);
    let all: Vec<Event> = everything(&run).into_iter().map(|details| details.event).collect();
    assert!([Kind::Fork, Kind::Clone, Kind::Join].iter().all(|kind| all.iter().any(|event| event.kind == *kind)));
    ask(&run, async move |queries| {
        for id in all.iter().filter(|event| event.kind.begins()).map(|event| event.flowfile).step_by(7) {
            let (up, down) = (reach(&all, id, false), reach(&all, id, true));
            let cases = [
                (Direction::Both, &up | &down),
                (Direction::Up, up),
                (Direction::Down, down),
                (Direction::Near, [id].into()),
            ];
            for (direction, flowfiles) in cases {
                let is_near = |event: &Event| direction == Direction::Near && event.parents.contains(&id);
                let expected = all.iter().filter(|event| flowfiles.contains(&event.flowfile) || is_near(event));
                let lineage = queries.lineage(&[id], direction, 10_000).await.unwrap();
                let ids: BTreeSet<_> = lineage.events.iter().map(|event| event.id).collect();
                assert_eq!((ids, lineage.is_cut), (expected.map(|event| event.id).collect(), false), "{direction:?}");
                let own: Vec<_> = lineage.events.iter().filter(|event| event.flowfile == id).collect();
                assert!(
                    own[0].kind.begins() && own.last().unwrap().kind.ends() && own.is_sorted_by_key(|it| it.version)
                );
            }
        }
        let large = all.iter().find(|event| event.relationship.is_empty() && event.kind == Kind::Fork).unwrap();
        let cut = queries.lineage(&large.parents, Direction::Both, 50).await.unwrap();
        assert!(cut.is_cut && cut.events.len() == 50 && cut.events[0].kind == Kind::Receive);
    });
}

#[test]
fn links_lead_forward_and_join_each_birth_to_all_its_parents() {
    let (_mill, _rig, run) = Mill::worked(4);
    let sources = everything(&run).into_iter().filter(|it| it.event.kind == Kind::Receive);
    let sources: Vec<u64> = sources.map(|it| it.event.flowfile).collect();
    let lineage = ask(&run, async move |queries| queries.lineage(&sources, Direction::Down, 100_000).await.unwrap());
    let (events, links) = (&lineage.events, lineage.links());
    assert!(links.iter().all(|(from, to)| from < to) && events.iter().any(|event| event.parents.len() > 1));
    for (place, event) in events.iter().enumerate() {
        let before: BTreeSet<u64> = links.iter().filter(|it| it.1 == place).map(|it| events[it.0].flowfile).collect();
        let expected = if event.kind.begins() { event.parents.clone() } else { vec![event.flowfile] };
        assert_eq!(before, expected.into_iter().collect(), "{event:?}");
    }
    assert!(links.iter().all(|(from, _)| !events[*from].kind.ends()));
}

/// With compression outrun or not, running or stopped.
#[test]
fn the_index_leads_to_a_few_chunks_and_is_read_without_its_segment() {
    let (ends, plan) = Ends::line([]);
    let mut rig = Rig::new(plan, 1);
    let run = rig.boot();
    let stall = penstock_storage::sim::Faults { only: "provenance", write_errors: 1.0, ..Default::default() };
    rig.disk.set_faults(stall);
    numbered(3000, 200).iter().for_each(|content| ends.send(content, &[]));
    ends.drain(&run);
    let ids = IdSet::from_iter([everything(&run)[2000].event.flowfile]);
    run.stop();
    for is_compressed in [false, true] {
        assert_eq!(rig.files(".events").len() > 30, is_compressed);
        let ids = ids.clone();
        let (segments, chunks, bytes) = rig.inspect(async move |host, node| {
            let (reader, mut chunks) = (Reader::new(host, node), 0);
            let segments = reader.segments().await.unwrap();
            for segment in segments.iter().filter(|segment| segment.span().flowfiles.meets(&ids)) {
                let all = reader.chunks(segment).await.unwrap();
                chunks += all.iter().filter(|chunk| chunk.span.flowfiles.meets(&ids)).count();
            }
            (segments.len() as u64, chunks, reader.read_bytes())
        });
        assert!(segments > 30 && (1..6).contains(&chunks), "{chunks} chunks of {segments} segments");
        assert!(bytes < segments * 4096 + 8 * (32 << 10), "{bytes} bytes of {segments} segments");
        rig.disk.set_faults(Default::default());
        rig.boot().pass(ms(10_000));
    }
}
