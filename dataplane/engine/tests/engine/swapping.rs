//! Backlogs that outgrow memory.

use crate::ends::{Ends, backlog, numbered, stage};
use crate::rig::{FIRST, Rig, ms, processor};
use penstock_engine::{Context, FlowFile, Prioritizer};
use penstock_storage::Limits;

#[test]
fn order_holds_across_swapping_while_more_is_added() {
    let slow = processor(async |_: &mut FlowFile, cx: &Context| {
        cx.sleep(ms(1)).await;
        Ok(FIRST)
    });
    let (ends, plan) = Ends::line([stage("slow", slow)]);
    let run = Rig::new(plan, 1).boot();
    for first in (0..1000).step_by(200) {
        ends.send_numbers(first..first + 200);
        run.until(|| run.engine.queue(0).swapped > 0).pass(ms(120));
        assert!(run.engine.shard(0).resident_bytes as usize <= Limits::TINY.resident_bytes * 3 / 2);
    }
    ends.drain(&run);
    assert_eq!(ends.numbers(), Vec::from_iter(0..1000));
}

#[test]
fn priorities_order_the_window_and_equal_ones_keep_their_order() {
    let (ends, mut plan) = Ends::line([]);
    plan.connections[0].prioritizers = vec![Prioritizer::PriorityAttribute];
    let mut rig = Rig::new(plan, 1);
    ends.set_sink(&mut rig, false);
    (0..400).for_each(|number| ends.send(number.to_string(), &[("priority", ["2", "1"][number % 2])]));
    let run = rig.boot();
    ends.await_acknowledged(&run, 400);
    assert!(run.pass(ms(100)).engine.queue(0).swapped > 300);
    run.stop();
    ends.set_sink(&mut rig, true);
    assert_eq!(ends.drain(&rig.boot())[0].attributes["priority"], "1");
    assert!((0..2).all(|odd| ends.numbers().into_iter().filter(|number| number % 2 == odd).is_sorted()));
}

#[test]
fn swapped_flowfiles_keep_their_content_though_space_is_reclaimed_at_once() {
    let contents = numbered(200, 1000);
    let (ends, mut rig, run) = backlog(&contents, |rig| rig);
    drop(run);
    rig.config.archive.bytes = Some(0);
    ends.set_sink(&mut rig, false);
    let run = rig.boot();
    assert!(run.pass(ms(5000)).queued(0) == 200 && run.engine.queue(0).swapped > 100);
    drop(run);
    ends.set_sink(&mut rig, true);
    assert!(ends.drain(&rig.boot()).iter().map(|item| &item.content).eq(&contents));
}
