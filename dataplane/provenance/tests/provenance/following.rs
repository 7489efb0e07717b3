//! The cursor.

use crate::mill::{Mill, ask, everything, follow, search};
use crate::rig::{Rig, ms};
use penstock_provenance::{Cursor, Event, Kind, Query, Wanted};
use penstock_storage::sim::Faults;
use std::collections::BTreeMap;
use std::sync::Arc;

/// It reads while the node works, and so while segments are retired, compressed and recycled.
#[test]
fn it_gives_each_event_once_and_none_that_a_power_cut_takes_back() {
    for seed in 0..6 {
        let (mill, mut random) = (Mill::new(), fastrand::Rng::with_seed(seed));
        let mut rig = Rig::seeded(mill.plan.clone(), 1, seed);
        let (mut cursor, mut given) = (Cursor::default(), BTreeMap::<u64, Event>::new());
        for round in 0..5 {
            rig.config.shards = random.usize(1..4);
            let (run, limit) = (rig.boot(), random.usize(1..200));
            mill.feed(round * 20..round * 20 + 20, rig.config.shards);
            for _ in 0..random.u8(1..8) {
                run.pass(ms(random.u64(..15)));
                let (wanted, events): (Wanted, _);
                wanted = Arc::new(|_, _| true);
                (events, cursor) = ask(&run, async move |queries| queries.tail(cursor, limit, &wanted).await.unwrap());
                for details in events {
                    assert!(details.after.is_complete || details.event.relationship.is_empty(), "{details:?}");
                    assert_eq!(given.insert(details.event.id, details.event), None);
                }
            }
            drop(run);
            mill.ends.hang_up();
            rig.disk.cut_power();
        }
        let run = rig.boot();
        mill.ends.drain(&run);
        for details in ask(&run, async move |queries| follow(queries, &mut cursor, 77).await) {
            assert_eq!(given.insert(details.event.id, details.event), None);
        }
        let all = search(&run, Query { limit: 10_000, ..Query::default() });
        assert_eq!(given, all.into_iter().map(|it| (it.event.id, it.event)).collect(), "seed {seed}");
        assert_eq!(run.engine.node().damage(), [""; 0]);
    }
}

#[test]
fn a_commit_is_not_shown_until_its_flush_has_ended() {
    let (mill, rig, run) = Mill::worked(1);
    let (before, delivered) = (everything(run.pass(ms(3000))).len(), mill.seen.lock().unwrap().len());
    rig.disk.set_faults(Faults { only: "journal", stall: true, ..Faults::default() });
    mill.feed(0..1, 1);
    run.until(|| mill.seen.lock().unwrap().len() > delivered);
    assert_eq!(everything(&run).len(), before);
    rig.disk.set_faults(Faults::default());
    assert!(everything(run.pass(ms(1000))).len() > before);
}

#[test]
fn from_the_end_it_gives_only_what_is_new_and_wanted() {
    let (mill, _rig, run) = Mill::worked(1);
    let end = ask(&run, async |queries| queries.end().await.unwrap());
    mill.feed(0..4, 3);
    mill.ends.drain(&run);
    let wanted: Wanted = Arc::new(|_, kind| kind == Kind::Receive);
    let (events, after) = ask(&run, async move |queries| queries.tail(end, 100, &wanted).await.unwrap());
    assert_eq!(events.iter().map(|it| it.event.kind).collect::<Vec<_>>(), [Kind::Receive; 4]);
    assert_eq!(after, ask(&run, async |queries| queries.end().await.unwrap()));
}

#[test]
fn it_knows_when_provenance_has_moved_on_without_it() {
    let mill = Mill::new();
    let mut rig = Rig::seeded(mill.plan.clone(), 1, 1);
    rig.config.provenance.bytes = Some(64 << 10);
    let run = rig.boot();
    let work = |numbers| {
        mill.feed(numbers, 1);
        mill.ends.drain(&run);
        ask(run.pass(ms(5000)), async |queries| queries.end().await.unwrap())
    };
    let has_lapsed = |cursor: Cursor| ask(&run, async move |queries| queries.has_lapsed(&cursor).await.unwrap());
    let early = work(0..2);
    assert!(!has_lapsed(early.clone()));
    let late = work(2..200);
    assert!(late.has_reached(&early) && !early.has_reached(&late));
    assert_eq!([early, late, Cursor::default()].map(has_lapsed), [true, false, false]);
}
