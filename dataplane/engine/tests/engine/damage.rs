//! Stored bytes that have gone bad.

use crate::ends::{backlog, numbered};
use crate::rig::ms;

#[test]
fn a_flipped_bit_in_content_is_named_and_the_rest_is_delivered() {
    let (ends, mut rig, run) = backlog(&numbered(40, 8000), |rig| rig);
    run.stop();
    let segments = rig.files(".content");
    assert_eq!(segments.len(), 3);
    rig.flip_bit(&segments[1], 50_000);
    let run = rig.boot();
    assert_eq!(ends.drain(&run).len(), 39);
    assert!(ends.numbers().is_sorted());
    let health = run.engine.health();
    assert!(health.quarantined == 1 && health.damage[0].contains(segments[1].to_str().unwrap()), "{health:?}");
    run.stop();
    assert_eq!(rig.boot().engine.health().quarantined, 1);
}

#[test]
fn a_damaged_swap_block_takes_only_its_own_flowfiles() {
    let (ends, mut rig, run) = backlog(&numbered(300, 1), |rig| rig);
    run.pass(ms(100));
    run.stop();
    rig.flip_bit(&rig.files(".swap")[0], 3 * 4096 + 8);
    let run = rig.boot();
    let (delivered, quarantined) = (ends.drain(&run).len() as u64, run.engine.health().quarantined);
    assert!((1..20).contains(&quarantined) && delivered + quarantined == 300, "{delivered} and {quarantined}");
}

#[test]
fn a_report_of_a_damaged_checkpoint_outlasts_restarts() {
    let (_, mut rig, run) = backlog(&numbered(15, 1), |rig| rig);
    run.stop();
    rig.plan.components[1].behaviour = None;
    rig.boot().stop();
    rig.flip_bit(&rig.files(".checkpoint")[0], 4096 + 200);
    for _ in 0..2 {
        let run = rig.boot();
        assert!(run.engine.health().damage[0].contains(".checkpoint"));
        assert!((1..15).contains(&run.queued(0)));
    }
}
