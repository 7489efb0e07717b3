//! Which shard works on a FlowFile, and the ports that let FlowFiles into a group one at a time.

use crate::ends::{Ends, stage};
use crate::rig::{FIRST, Rig, keyed_driver, ms, processor};
use penstock_engine::{Behaviour, ComponentPlan, Context, FlowFile, Gate, Instance, Placement, StateScope};
use std::collections::BTreeSet;

fn shards_used(ends: &Ends) -> usize {
    ends.state().delivered.iter().map(|item| item.shard).collect::<BTreeSet<_>>().len()
}

#[test]
fn a_one_shard_component_gets_every_shards_flowfiles_in_their_order() {
    let pass = processor(async |_: &mut FlowFile, _: &Context| Ok(FIRST));
    let (ends, plan) = Ends::line([stage("one", Behaviour { placement: Placement::OneShard, ..pass })]);
    (0..300).for_each(|number| ends.send_to(number % 3, number.to_string(), &[]));
    assert_eq!(ends.drain(&Rig::new(plan, 3).boot()).len(), 300);
    assert_eq!(shards_used(&ends), 1);
    assert!((0..3).all(|shard| ends.numbers().into_iter().filter(|number| number % 3 == shard).is_sorted()));
}

#[test]
fn keyed_state_follows_its_keys_through_any_change_of_shards() {
    let number = keyed_driver(
        |file| file.get("key").map(Into::into),
        async |cx: &Context| {
            let scope = StateScope::by_key(cx.id());
            while let Some(mut session) = cx.input(None).await {
                while let Some(mut file) = session.take() {
                    let key = file.get("key").unwrap().to_owned();
                    let seen = session.state(scope, &key).map_or(0, |count| count[0]);
                    session.set_state(scope, &key, Some(&[seen + 1]))?;
                    file.set_number("seen", seen);
                    session.route(file, FIRST);
                }
                session.commit().await?;
            }
            Ok(())
        },
    );
    let (ends, plan) = Ends::line([stage("number", Behaviour { placement: Placement::ByKey, ..number })]);
    let mut rig = Rig::new(plan, 1);
    for (round, shards) in [1, 4, 2, 3, 1].into_iter().enumerate() {
        rig.config.shards = shards;
        ends.state().delivered.clear();
        (0..40).for_each(|key| ends.send_to(key % shards, "", &[("key", &key.to_string())]));
        let run = rig.boot();
        ends.drain(&run);
        run.stop();
        assert_eq!(shards_used(&ends), shards);
        assert!(ends.state().delivered.iter().all(|item| item.attributes["seen"] == round.to_string()));
    }
}

#[test]
fn slow_work_is_shared_with_idle_shards_only_if_order_does_not_matter() {
    for concurrent_tasks in [1, 2] {
        let slow = processor(async |_: &mut FlowFile, cx: &Context| {
            cx.sleep(ms(5)).await;
            Ok(FIRST)
        });
        let (ends, plan) = Ends::line([ComponentPlan { concurrent_tasks, ..stage("slow", slow) }]);
        ends.send_numbers(0..100);
        ends.drain(&Rig::new(plan, 2).roomy().boot());
        assert_eq!(shards_used(&ends), concurrent_tasks);
        assert!(ends.numbers().is_sorted() || concurrent_tasks > 1);
    }
}

#[test]
fn a_gate_lets_a_flowfile_in_only_when_its_group_is_empty() {
    let gate = Gate::entrance("group", vec!["in/first/work".into()], false);
    let gate =
        Behaviour { placement: Placement::OneShard, ..Behaviour::new(move || Ok(Instance::driver(gate.clone()))) };
    let work = processor(async |_: &mut FlowFile, cx: &Context| {
        cx.sleep(ms(10)).await;
        Ok(FIRST)
    });
    let (ends, plan) = Ends::line([stage("in", gate), stage("work", work)]);
    (0..20).for_each(|number| ends.send_to(number % 2, "", &[]));
    let run = Rig::new(plan, 2).boot();
    run.until(|| {
        assert!(run.queued(1) <= 1);
        ends.state().delivered.len() == 20
    });
}
