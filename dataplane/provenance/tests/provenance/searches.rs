//! A search gives what filtering and sorting every event would.

use crate::ends::Ends;
use crate::mill::{Mill, ask, everything, search};
use crate::rig::{Rig, ms};
use penstock_engine::storage_key;
use penstock_provenance::{Details, Kind, Pattern, Progress, Query, Term, Test};
use penstock_storage::provenance::{Reader, Value};
use std::sync::Arc;

type Check = Box<dyn Fn(&Details) -> bool>;

/// A test about one of the events, and the same in plain code.
fn test_like(sample: &Details, random: &mut fastrand::Rng) -> (Test, Check) {
    let event = sample.event.clone();
    let attribute = |name: &'static str, pattern: &str, holds: Box<dyn Fn(&str) -> bool>| -> (Test, Check) {
        let check = move |it: &Details| it.after.attributes.get(name).is_some_and(|value| holds(value));
        (Test::Attribute(name.into(), Pattern::new(pattern)), Box::new(check))
    };
    match random.u8(..10) {
        0 => (Test::Component(event.component), Box::new(move |it| it.event.component == event.component)),
        1 => (Test::Kind(event.kind), Box::new(move |it| it.event.kind == event.kind)),
        2 => {
            let id = event.parents.first().copied().unwrap_or(event.flowfile);
            (Test::FlowFile(id), Box::new(move |it| it.event.flowfile == id || it.event.parents.contains(&id)))
        }
        3 => (Test::Relationship(Pattern::new("SEC*")), Box::new(|it| it.event.relationship == "second")),
        4 => (Test::TransitUri(Pattern::new("test:*")), Box::new(|it| it.event.kind == Kind::Receive)),
        5 => attribute("filename", "file-1?.*", Box::new(|it| it.starts_with("File-1") && it.len() == 11)),
        6 => attribute("path", "./", Box::new(|_| true)),
        _ => {
            let name = random.choice(["filename", "colour", "stage", "index", "doomed", "uuid"]).unwrap();
            let value = sample.after.attributes.get(name).cloned().unwrap_or("none".into());
            attribute(name, &value.to_uppercase(), Box::new(move |it| it == value))
        }
    }
}

#[test]
fn random_queries_agree_with_a_plain_filter_though_the_clock_steps_back() {
    let (mill, _rig, run) = Mill::worked(2);
    run.pass(ms(3000)).machine.step_wall_clock(-3100);
    mill.feed(30..50, 3);
    mill.ends.drain(&run);
    let mut all = everything(&run);
    all.sort_by_key(|it| std::cmp::Reverse((it.event.wall_ms, it.event.id)));
    ask(&run, async move |queries| {
        let (mut random, mut hits) = (fastrand::Rng::with_seed(1), 0);
        for round in 0..200 {
            let (sample, mut checks) = (random.choice(&all).unwrap(), Vec::<Check>::new());
            let mut query = Query { limit: random.choice([0, 1, 20, 10_000]).unwrap(), ..Query::default() };
            for _ in 0..random.u8(..3) {
                let ((test, check), is_inverse) = (test_like(sample, &mut random), random.u8(..5) == 0);
                query.terms.push(Term { test, is_inverse });
                checks.push(Box::new(move |it| check(it) != is_inverse));
            }
            match random.u8(..8) {
                0 | 1 => query.wall_ms = sample.event.wall_ms - 20..=sample.event.wall_ms + 5,
                2 => query.size = 20..=100,
                3 => query.components = Arc::new(|key| key != storage_key("merge")),
                _ => {}
            }
            let meets = |it: &&Details| {
                query.wall_ms.contains(&it.event.wall_ms)
                    && query.size.contains(&it.after.content.unwrap().size)
                    && (query.components)(it.event.component)
                    && checks.iter().all(|check| check(it))
            };
            let expected: Vec<_> = all.iter().filter(meets).map(|it| it.event.id).collect();
            let found = queries.search(&query, &Progress::default()).await.unwrap();
            let ids: Vec<_> = found.events.iter().map(|it| it.event.id).collect();
            assert_eq!(ids, expected[..expected.len().min(query.limit)], "round {round}");
            assert_eq!(found.has_more, expected.len() > query.limit, "round {round}");
            assert_eq!(found.oldest_wall_ms, all.last().map(|it| it.event.wall_ms));
            hits += usize::from(!ids.is_empty());
        }
        assert!(hits > 100);
    });
}

#[test]
fn the_filter_of_values_passes_each_value_that_is_set_and_few_others() {
    let (ends, plan) = Ends::line([]);
    let run = Rig::new(plan, 1).boot();
    (0..2000).for_each(|number| ends.send([0; 200], &[("filename", &format!("File-{number}"))]));
    ends.drain(&run);
    run.pass(ms(10_000));
    for number in [0, 1234] {
        let query = Query::default().with(Test::Attribute("filename".into(), Pattern::new(&format!("fILE-{number}"))));
        assert_eq!(search(&run, query).iter().map(|it| it.event.kind).collect::<Vec<_>>(), [Kind::Drop, Kind::Receive]);
    }
    let reader = Reader::new(run.machine.host(), run.engine.node().clone());
    let passing = async move {
        let (segments, mut count) = (reader.segments().await.unwrap(), 0);
        for segment in segments.iter().filter(|segment| segment.knows_values()) {
            count += usize::from(reader.may_set(segment, Value::new("filename", "file-1234").unwrap()).await.unwrap());
        }
        (count, segments.len() > 20)
    };
    assert_eq!(run.machine.run(passing), Some((1, true)));
}
