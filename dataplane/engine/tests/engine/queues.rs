//! Order, back pressure and expiration.

use crate::ends::{Ends, stage};
use crate::rig::{FIRST, Rig, SECOND, ms, processor};
use penstock_engine::{Context, FlowFile, Orphans, Prioritizer};

#[test]
fn each_prioritizer_gives_its_order() {
    use Prioritizer::*;
    let cases: [(&[Prioritizer], &str); 6] = [
        (&[], "abcde"),
        (&[FirstInFirstOut], "abcde"),
        (&[OldestFirst], "abcde"),
        (&[NewestFirst], "edcba"),
        (&[PriorityAttribute], "decba"),
        (&[PriorityAttribute, NewestFirst], "edcba"),
    ];
    for (prioritizers, expected) in cases {
        let (ends, mut plan) = Ends::line([]);
        plan.connections[0].prioritizers = prioritizers.to_vec();
        let mut rig = Rig::new(plan, 1).roomy();
        ends.set_sink(&mut rig, false);
        let run = rig.boot();
        ends.send("a", &[]);
        for (content, priority) in [("b", "high"), ("c", "10"), ("d", "9"), ("e", "9")] {
            ends.send(content, &[("priority", priority)]);
        }
        ends.await_acknowledged(&run, 5);
        run.stop();
        ends.set_sink(&mut rig, true);
        ends.drain(&rig.boot());
        assert_eq!(ends.texts().concat(), expected, "{prioritizers:?}");
    }
}

#[test]
fn back_pressure_counts_for_the_node_whatever_the_shards() {
    for shards in 1..4 {
        for (max_count, max_bytes) in [(20, u64::MAX), (u64::MAX, 200)] {
            let (ends, mut plan) = Ends::line([]);
            (plan.connections[0].max_count, plan.connections[0].max_bytes) = (max_count, max_bytes);
            let mut rig = Rig::new(plan, shards).roomy();
            ends.set_sink(&mut rig, false);
            let run = rig.boot();
            (0..100).for_each(|number| ends.send_to(number % shards, "0123456789", &[]));
            let queued = run.pass(ms(1000)).queued(0);
            assert!((20..=20 + 2 * shards as u64).contains(&queued), "{queued} on {shards} shards");
        }
    }
}

#[test]
fn a_full_loop_does_not_hold_its_own_processor() {
    let twice = processor(async |file: &mut FlowFile, _: &Context| {
        let to = if file.get("seen").is_some() { FIRST } else { SECOND };
        file.set("seen", "yes");
        Ok(to)
    });
    let (ends, mut plan) = Ends::line([stage("twice", twice)]);
    plan.connect(1, SECOND, 1).max_count = 1;
    ends.send_numbers(0..50);
    assert_eq!(ends.drain(&Rig::new(plan, 1).boot()).len(), 50);
}

#[test]
fn flowfiles_expire_by_uptime_and_never_by_a_step_of_the_clock() {
    let (ends, mut plan) = Ends::line([]);
    plan.connections[0].expiration = Some(ms(10_000));
    let mut rig = Rig::new(plan, 1);
    ends.set_sink(&mut rig, false);
    let run = rig.boot();
    ends.send_numbers(0..200);
    ends.await_acknowledged(&run, 200);
    run.machine.step_wall_clock(1 << 36);
    assert_eq!(run.pass(ms(6000)).queued(0), 200);
    assert!(run.engine.queue(0).swapped > 0);
    run.stop();
    let run = rig.boot();
    assert_eq!(run.pass(ms(2000)).queued(0), 200);
    assert_eq!((run.pass(ms(5000)).queued(0), run.engine.queue(0).expired), (0, 200));
}

#[test]
fn a_changed_flow_keeps_its_queues_and_names_what_it_would_orphan() {
    let (ends, plan) = Ends::line([]);
    let mut rig = Rig::new(plan, 2);
    ends.set_sink(&mut rig, false);
    let run = rig.boot();
    ends.send_numbers(0..100);
    ends.await_acknowledged(&run, 100);
    run.stop();

    let id = std::mem::replace(&mut rig.plan.connections[0].id, "another".into());
    let refusal = rig.try_boot().err().unwrap();
    assert!(refusal.contains("100 in source/first/sink") && refusal.contains("--discard-orphans"), "{refusal}");
    rig.plan.connections[0].id = id.clone();
    assert_eq!(rig.boot().queued(0), 100);

    (rig.plan.connections[0].id, rig.orphans) = ("another".into(), Orphans::Discard);
    rig.boot().stop();
    (rig.plan.connections[0].id, rig.orphans) = (id, Orphans::Refuse);
    assert_eq!(rig.boot().queued(0), 0);
}
