//! Changing the plan of a running node. The simulation campaign does it under faults.

use crate::ends::{Ends, backlog, numbered, stage};
use crate::rig::{FIRST, Rig, driver, ms, processor};
use penstock_engine::{Context, FlowFile, Prioritizer};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

#[test]
fn only_what_differs_restarts() {
    let starts = [(); 2].map(|()| Arc::new(AtomicUsize::new(0)));
    let counting = |name, starts: Arc<AtomicUsize>| {
        let run = async move |cx: &Context| {
            starts.fetch_add(1, Relaxed);
            while cx.pause(ms(1000)).await {}
            Ok(())
        };
        stage(name, driver(run))
    };
    let mut plan = Ends::line([counting("kept", starts[0].clone()), counting("changed", starts[1].clone())]).1;
    let mut rig = Rig::new(plan.clone(), 2);
    let run = rig.boot();
    (plan.components[2].fingerprint, plan.connections[0].max_count) = (1, 5);
    run.change(plan).unwrap();
    run.pass(ms(10));
    assert_eq!(starts.each_ref().map(|starts| starts.load(Relaxed)), [2, 4]);
}

#[test]
fn a_connection_that_holds_flowfiles_stays_and_takes_a_new_order() {
    let (ends, rig, run) = backlog(&numbered(5, 1), Rig::roomy);
    let mut plan = rig.plan.clone();
    let mut without = plan.clone();
    without.connections.clear();
    assert!(run.change(without).unwrap_err().to_string().contains("5 in source"));
    plan.connections[0].prioritizers = vec![Prioritizer::NewestFirst];
    run.change(plan).unwrap();
    ends.drain(&run);
    assert_eq!(ends.numbers(), [4, 3, 2, 1, 0]);
}

#[test]
fn a_component_that_hangs_is_cut_off_and_its_flowfile_goes_to_its_successor() {
    let hang = processor(async |_: &mut FlowFile, _: &Context| std::future::pending().await);
    let (ends, mut plan) = Ends::line([stage("middle", hang)]);
    let mut rig = Rig::new(plan.clone(), 1);
    let run = rig.boot();
    ends.send_numbers(0..3);
    ends.await_acknowledged(&run, 3);
    plan.components[1].behaviour = Some(processor(async |_: &mut FlowFile, _: &Context| Ok(FIRST)));
    plan.components[1].fingerprint = 1;
    run.change(plan).unwrap();
    ends.drain(&run);
    assert_eq!(ends.numbers(), [0, 1, 2]);
}
