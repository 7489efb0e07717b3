//! Starting after a crash.

use crate::ends::{Ends, backlog, numbered};
use crate::rig::{Rig, ms};
use penstock_storage::provenance::{self, Filter};
use penstock_storage::sim::Faults;

/// Three FlowFiles, each in a write of its own, and the journal's bytes at `kill -9`.
fn three_commits() -> (Ends, Rig, std::path::PathBuf, Vec<u8>) {
    let (ends, rig, run) = backlog(&[], |rig| rig);
    for number in 0..3 {
        ends.send(number.to_string(), &[]);
        ends.await_acknowledged(&run, number + 1);
    }
    let path = rig.files(".journal").remove(0);
    let bytes = rig.disk.read(&path);
    (ends, rig, path, bytes)
}

#[test]
fn zeros_at_the_journals_end_are_no_damage() {
    let (ends, mut rig, path, bytes) = three_commits();
    rig.disk.tamper(&path, Some([bytes, vec![0; 4096]].concat()));
    let run = rig.boot();
    ends.drain(&run);
    assert_eq!((ends.numbers(), run.engine.health().damage), (vec![0, 1, 2], vec![]));
}

#[test]
fn a_last_record_that_is_cut_at_any_byte_leaves_the_complete_ones() {
    let end = three_commits().3.iter().rposition(|byte| *byte != 0).unwrap();
    for length in end / 4096 * 4096..=end {
        let (ends, mut rig, path, bytes) = three_commits();
        rig.disk.tamper(&path, Some(bytes[..length].to_vec()));
        let run = rig.boot();
        ends.drain(&run);
        assert_eq!((ends.numbers(), run.engine.health().damage), (vec![0, 1], vec![]), "cut at {length}");
    }
}

#[test]
fn damage_in_the_middle_of_the_journal_is_not_taken_for_its_end() {
    let (ends, mut rig, path, _) = three_commits();
    rig.flip_bit(&path, 2 * 4096 + 40);
    let run = rig.boot();
    ends.drain(&run);
    assert_eq!(ends.numbers(), [0, 2]);
    assert!(run.engine.health().damage[0].contains("commits 2 to 2 are lost"), "{}", run.describe());
}

#[test]
fn what_was_acknowledged_survives_the_loss_of_every_unsynced_write() {
    for (seed, bytes) in (0..20).zip([10, 10_000].into_iter().cycle()) {
        let (ends, mut rig, run) = backlog(&numbered(1, bytes), |rig| Rig::seeded(rig.plan, 1, seed));
        drop(run);
        rig.disk.cut_power();
        assert_eq!(ends.drain(&rig.boot())[0].content.len(), bytes);
    }
}

#[test]
fn a_failed_journal_stops_the_process_and_the_next_start_needs_no_repair() {
    let (ends, mut rig, run) = backlog(&numbered(3, 1), |rig| rig);
    rig.disk.set_faults(Faults { only: ".journal", write_errors: 1.0, ..Faults::default() });
    ends.send_numbers(3..6);
    run.pass(ms(1000));
    assert!(run.machine.halted().unwrap().to_string().contains(".journal"));
    assert_eq!(ends.state().acknowledged, 3);
    drop(run);
    ends.hang_up();
    rig.disk.set_faults(Faults::default());
    rig.disk.cut_power();
    ends.send("9", &[]);
    let run = rig.boot();
    ends.drain(&run);
    assert!(ends.numbers().starts_with(&[0, 1, 2]) && ends.numbers().ends_with(&[9]) && ends.numbers().is_sorted());
    assert_eq!(run.engine.health().damage, [""; 0]);
}

#[test]
fn a_crash_at_any_step_of_resharding_loses_nothing() {
    for (before, after) in [(3, 1), (1, 3)] {
        for step in 0.. {
            let (ends, plan) = Ends::line([]);
            let mut rig = Rig::seeded(plan, before, step);
            ends.set_sink(&mut rig, false);
            (0..45).for_each(|number| ends.send_to(number % before, format!("{number:300}"), &[]));
            ends.await_acknowledged(&rig.boot(), 45);
            rig.config.shards = after;
            let got_ready =
                rig.launch(step).is_ok_and(|run| run.machine.run_until(ms(999), || run.engine.health().is_ready));
            rig.disk.cut_power();
            rig.config.shards = 2;
            ends.set_sink(&mut rig, true);
            ends.drain(&rig.boot());
            let mut numbers = ends.numbers();
            numbers.sort();
            assert_eq!(numbers, Vec::from_iter(0..45), "from {before} to {after} shards, at step {step}");
            if got_ready {
                break;
            }
        }
    }
}

#[test]
fn provenance_ages_by_uptime_and_keeps_to_its_size() {
    let count_events = |rig: &mut Rig| {
        rig.inspect(async |host, node| {
            let mut count = 0;
            provenance::scan(host, node, &Filter::default(), |_| count += 1).await.unwrap();
            count
        })
    };
    let (_, mut rig, run) = backlog(&numbered(500, 200), |mut rig| {
        rig.config.provenance.age = ms(60_000);
        rig
    });
    run.machine.step_wall_clock(1 << 36);
    run.pass(ms(5000));
    run.stop();
    assert_eq!(count_events(&mut rig), 500);

    rig.plan.components[1].behaviour = None;
    rig.config.provenance.bytes = Some(20 << 10);
    let run = rig.boot();
    assert!((1..=20 << 10).contains(&run.pass(ms(5000)).engine.disk_usage().provenance_bytes));
    assert_eq!(run.pass(ms(60_000)).engine.disk_usage().provenance_bytes, 0);
    assert_eq!(run.queued(0), 500);
}
