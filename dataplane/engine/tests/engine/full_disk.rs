//! A disk with no room, and one that refuses content.

use crate::ends::{Ends, backlog, numbered, stage};
use crate::rig::{FIRST, Rig, ms, processor};
use penstock_engine::{ComponentPlan, Context, FlowFile};
use penstock_storage::sim::Faults;

#[test]
fn a_full_disk_holds_the_sources_and_drains_with_no_space_added() {
    const CAPACITY: u64 = 2 << 20;
    for (bytes, is_budget) in [(100, false), (5000, false), (5000, true)] {
        let (ends, mut rig, run) = backlog(&[], |mut rig| {
            if is_budget {
                rig.config.disk_bytes = Some(CAPACITY)
            } else {
                rig.disk.set_capacity(CAPACITY)
            }
            rig
        });
        numbered(5000, bytes).iter().for_each(|content| ends.send(content, &[]));
        run.until(|| !run.engine.health().is_accepting).pass(ms(20_000));
        let held = ends.state().acknowledged;
        assert!(run.machine.halted().is_none() && !run.engine.health().is_accepting && held < 5000);
        assert!((CAPACITY / 2..=CAPACITY).contains(&rig.disk.used_bytes()), "{}", rig.disk.used_bytes());
        drop(run);
        ends.hang_up();
        (held..held + 300).for_each(|number| ends.send(format!("{number:bytes$}"), &[]));
        ends.drain(&rig.boot());
        assert_eq!(ends.numbers(), Vec::from_iter(0..held + 300));
    }
}

#[test]
fn a_disk_that_others_fill_to_the_last_byte_still_drains() {
    let (ends, mut rig, run) = backlog(&numbered(500, 1000), |rig| rig);
    drop(run);
    rig.disk.set_capacity(rig.disk.used_bytes());
    let run = rig.boot();
    assert_eq!(ends.drain(&run).len(), 500);
}

#[test]
fn rollback_needs_no_disk_and_duplicates_nothing() {
    let rewrite = processor(async |file: &mut FlowFile, cx: &Context| {
        file.set_content(cx.content(&[b'1'; 9000]).await?);
        Ok(FIRST)
    });
    let (ends, plan) = Ends::line([ComponentPlan { yield_duration: ms(10), ..stage("rewrite", rewrite) }]);
    let mut rig = Rig::new(plan, 1);
    rig.disk.set_faults(Faults { only: ".content", write_errors: 1.0, ..Faults::default() });
    let run = rig.boot();
    ends.send_numbers(0..5);
    run.until(|| run.engine.component(1).errors >= 100);
    assert_eq!((run.queued(0), run.all_queued()), (5, 5));
    rig.disk.set_faults(Faults::default());
    assert_eq!(ends.drain(&run).len(), 5);
}
