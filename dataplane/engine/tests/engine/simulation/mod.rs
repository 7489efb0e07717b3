//! Random flows under every fault of the simulated machine, checked against a model.
//!
//! `SEEDS=20000` runs that many seeds, and `FIRST_SEED` says where to begin.

mod audit;
mod edits;
mod flow;
mod ledger;
mod parts;
mod trial;

use penstock_storage::sim::Faults;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use trial::Trial;

#[test]
fn campaign() {
    let setting = |name, default| std::env::var(name).map_or(default, |text| text.parse().expect("a number"));
    let (first, count) = (setting("FIRST_SEED", 0), setting("SEEDS", 200));
    each_in_parallel(first..first + count, |seed| {
        if catch_unwind(|| Trial::new(seed).run()).is_err() {
            panic!("seed {seed} fails; run it again with FIRST_SEED={seed} SEEDS=1");
        }
    });
}

#[test]
fn a_power_cut_at_every_step_leaves_each_acknowledged_flowfile_once() {
    let steps = Trial::standard().crash_at(u64::MAX, Faults::default());
    assert!(steps > 500, "the workload is too small to show much: {steps} steps");
    each_in_parallel(0..steps, |step| {
        if catch_unwind(|| Trial::standard().crash_at(step, Faults::default())).is_err() {
            panic!("a power cut at step {step} fails");
        }
    });
}

#[test]
fn without_any_one_kind_of_flush_a_power_cut_loses_data() {
    let steps = Trial::standard().crash_at(u64::MAX, Faults::default());
    for only in [".journal", ".content", ".swap", ".checkpoint", "manifest"] {
        let faults = Faults { only, skip_flushes: true, ..Faults::default() };
        let fails = |(step, seed)| {
            catch_unwind(AssertUnwindSafe(|| Trial::standard_by(seed).crash_at(step, faults.clone()))).is_err()
        };
        // Whether a life has a swap block on disk at the cut is luck, so each cut is of another life.
        assert!((0..steps).rev().step_by(7).zip(0..).any(fails), "the flushes of {only} files are not missed");
    }
}

/// It stops at the first failure.
fn each_in_parallel(numbers: std::ops::Range<u64>, check: impl Fn(u64) + Sync) {
    let next = AtomicU64::new(numbers.start);
    std::thread::scope(|scope| {
        for _ in 0..std::thread::available_parallelism().unwrap().get() {
            scope.spawn(|| {
                while let Some(number) = Some(next.fetch_add(1, Relaxed)).filter(|number| *number < numbers.end) {
                    if let Err(panic) = catch_unwind(AssertUnwindSafe(|| check(number))) {
                        next.store(numbers.end, Relaxed);
                        std::panic::resume_unwind(panic);
                    }
                }
            });
        }
    });
}
