//! Attributes and content before and after an event.

use crate::ends::{Ends, stage};
use crate::mill::{Mill, Seen, ask, bytes, everything, search, text_of};
use crate::rig::{FIRST, Rig, Run, SECOND, ms, processor};
use penstock_engine::{Context, FlowFile, storage_key};
use penstock_provenance::{Error, Kind, Pattern, Query, Test};

/// Each event's state before must be what its component saw.
fn check(mill: &Mill, run: &Run) {
    let (seen, events) = (mill.seen.lock().unwrap().clone(), everything(run));
    ask(run, async move |queries| {
        let mut unmatched = seen.clone();
        for details in events {
            assert!(details.after.is_complete, "{details:?}");
            let Some(before) = details.before else { continue };
            let Some(expected) = seen.get(&(details.event.component, before.flowfile)) else { continue };
            let content = bytes(queries, before.content.unwrap()).await.unwrap();
            assert_eq!(&Seen { attributes: before.attributes, content }, expected, "{:?}", details.event);
            unmatched.remove(&(details.event.component, before.flowfile));
        }
        assert!(seen.len() > 400 && unmatched.is_empty(), "{unmatched:?}");
    });
}

#[test]
fn they_are_what_each_component_saw_in_the_journal_compressed_and_resharded() {
    for seed in 1..4 {
        let (mill, mut rig, run) = Mill::worked(seed);
        check(&mill, &run);
        run.pass(ms(5000));
        assert!(!rig.files(".events").is_empty());
        check(&mill, &run);
        drop(run);
        rig.disk.cut_power();
        rig.config.shards = 2;
        check(&mill, &rig.boot());
    }
}

#[test]
fn an_event_is_found_by_its_id_and_names_the_queue_that_it_was_taken_from() {
    let (mill, _rig, run) = Mill::worked(1);
    let (events, into_edit) = (everything(&run), storage_key(&mill.plan.connections[0].id));
    ask(&run, async move |queries| {
        for listed in events.iter().step_by(5) {
            let found = queries.event(listed.event.id).await.unwrap();
            assert!(listed.event.id < 1 << 53);
            assert_eq!((&found.event, &found.after.attributes), (&listed.event, &listed.after.attributes));
        }
        let edit = events.iter().find(|it| it.event.kind == Kind::ContentModified).unwrap();
        assert_eq!(edit.before.as_ref().unwrap().queue, Some(into_edit));
        assert!(edit.after.attributes["stage"] == "edited" && !edit.after.attributes.contains_key("doomed"));
        assert!(matches!(queries.event(7).await, Err(Error::NoEvent(7))));
    });
}

#[test]
fn children_that_still_wait_in_swap_blocks_are_known_in_full() {
    let mut mill = Mill::new();
    mill.plan.components[3].behaviour = None;
    let run = Rig::new(mill.plan.clone(), 1).boot();
    mill.feed(5..6, 1);
    run.until(|| run.queued(2) == 120).pass(ms(100));
    let forks = search(&run, Query::default().with(Test::Kind(Kind::Fork)));
    assert!(forks.len() == 120 && forks.iter().any(|fork| fork.event.relationship.is_empty()));
    let late = search(&run, Query::default().with(Test::Attribute("index".into(), Pattern::new("60"))));
    assert_eq!(late.len(), 1);
    ask(&run, async move |queries| {
        for after in forks.into_iter().map(|fork| fork.after) {
            let line = format!("LINE {} OF 5\n", after.attributes["index"]);
            assert_eq!((&*after.attributes["stage"], &*after.attributes["colour"]), ("split", "green"));
            assert_eq!(bytes(queries, after.content.unwrap()).await.unwrap(), line.as_bytes());
        }
    });
}

#[test]
fn a_flowfile_that_went_round_a_loop_is_known_at_each_turn() {
    let count = processor(async |file: &mut FlowFile, _: &Context| {
        let turn = file.get("turn").map_or(1, |turn| turn.parse::<u32>().unwrap() + 1);
        file.set_number("turn", turn).set_number(&format!("at-{}", turn / 100), turn);
        Ok(if turn < 1000 { SECOND } else { FIRST })
    });
    let (ends, mut plan) = Ends::line([stage("count", count)]);
    plan.connect(1, SECOND, 1);
    let run = Rig::new(plan, 1).boot();
    ends.send("round", &[]);
    ends.drain(&run);
    let found = search(&run, Query::default().with(Test::Attribute("turn".into(), Pattern::new("750"))));
    let [found] = &found[..] else { panic!("{found:?}") };
    assert_eq!(found.before.as_ref().unwrap().attributes["turn"], "749");
    assert!(found.after.attributes["at-3"] == "399" && !found.after.attributes.contains_key("at-8"));
}

#[test]
fn content_that_the_archive_let_go_is_said_to_be_gone_and_is_no_damage() {
    let mill = Mill::new();
    let mut rig = Rig::new(mill.plan.clone(), 1);
    rig.config.archive.age = ms(10_000);
    let run = rig.boot();
    mill.feed(5..6, 1);
    mill.ends.drain(&run);
    let id = search(&run, Query::default().with(Test::Kind(Kind::Receive)))[0].event.id;
    let read = move |run: &Run| {
        ask(run, async move |queries| {
            let content = queries.event(id).await.unwrap().after.content.unwrap();
            (content.is_kept, bytes(queries, content).await)
        })
    };
    assert!(matches!(read(&run), (true, Ok(bytes)) if bytes == text_of(5).as_bytes()));
    assert!(matches!(read(run.pass(ms(20_000))), (false, Err(Error::NoContent))));
    assert_eq!(run.engine.node().damage(), [""; 0]);
}

#[test]
fn a_flowfile_that_outlived_its_birth_is_marked_as_incomplete() {
    let (ends, plan) = Ends::line([]);
    let mut rig = Rig::new(plan, 1);
    rig.config.provenance.age = ms(10_000);
    ends.set_sink(&mut rig, false);
    let run = rig.boot();
    ends.send("old", &[("filename", "a")]);
    ends.await_acknowledged(&run, 1);
    run.stop();
    let run = rig.boot();
    run.pass(ms(20_000));
    run.stop();
    ends.set_sink(&mut rig, true);
    let run = rig.boot();
    ends.drain(&run);
    let all = everything(run.pass(ms(3000)));
    let [drop] = &all[..] else { panic!("only the DROP is kept: {all:?}") };
    assert!(!drop.after.is_complete && drop.after.content.is_none());
    assert!(drop.after.attributes.keys().eq(["uuid"]), "no default is passed off as its filename");
}
