//! What becomes of FlowFiles when a component fails, forgets or panics.

use crate::ends::{Ends, stage};
use crate::rig::{FIRST, Rig, SECOND, driver, ms, processor};
use penstock_engine::{Behaviour, Context, Error, FlowFile, Plan};
use penstock_storage::sim::Faults;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

#[test]
fn a_data_error_undoes_the_edits_and_leads_to_failure() {
    let fail = processor(async |file: &mut FlowFile, cx: &Context| {
        file.copy(FIRST);
        file.set("edited", "yes").set_content(cx.content(b"new").await?);
        Err(Error::data("no good"))
    });
    let (ends, mut plan) = Ends::line([stage("fail", Behaviour { failure: Some(SECOND), ..fail })]);
    plan.connections[1].relationships.push(SECOND);
    ends.send("old", &[]);
    let run = Rig::new(plan, 1).boot();
    assert!(!ends.drain(&run)[0].attributes.contains_key("edited"));
    assert_eq!(ends.texts(), ["old"]);
    assert!(run.engine.component(1).bulletins[0].message.contains("no good"));
}

#[test]
fn a_panic_stops_its_component_and_loses_nothing() {
    let panic =
        processor(async |file: &mut FlowFile, _: &Context| if file.size() > 0 { panic!("boom") } else { Ok(FIRST) });
    let (ends, plan) = Ends::line([stage("panic", panic)]);
    let run = Rig::new(plan, 1).boot();
    ends.send_numbers(0..5);
    ends.await_acknowledged(&run, 5);
    assert_eq!(run.pass(ms(100)).queued(0), 5);
    assert_eq!(run.engine.health().failing, [("panic".into(), "stopped by a panic: boom".into())]);
    run.stop();
}

#[test]
fn a_session_that_forgets_a_flowfile_cannot_commit() {
    let forget = driver(async |cx: &Context| {
        while let Some(mut session) = cx.input(None).await {
            drop(session.take());
            session.commit().await?;
        }
        Ok(())
    });
    let (ends, plan) = Ends::line([stage("forget", forget)]);
    ends.send("a", &[]);
    let run = Rig::new(plan, 1).boot();
    assert_eq!(run.pass(ms(500)).queued(0), 1);
    assert!(run.engine.component(1).bulletins[0].message.contains("neither routed nor parked"));
}

#[test]
fn a_call_waits_until_its_input_is_durable_and_a_hop_does_not() {
    for (calls_out, expected) in [(false, 1), (true, 0)] {
        let calls = Arc::new(AtomicUsize::new(0));
        let count = calls.clone();
        let call = processor(async move |_: &mut FlowFile, _: &Context| {
            count.fetch_add(1, Relaxed);
            Ok(FIRST)
        });
        let (ends, plan) = Ends::line([stage("call", Behaviour { calls_out, ..call })]);
        let mut rig = Rig::new(plan, 1);
        let run = rig.boot();
        rig.disk.set_faults(Faults { only: ".journal", stall: true, ..Faults::default() });
        ends.send("a", &[]);
        run.pass(ms(100));
        assert_eq!((calls.load(Relaxed), ends.state().acknowledged), (expected, 0));
        rig.disk.set_faults(Faults::default());
        assert_eq!((ends.drain(&run).len(), ends.state().acknowledged), (1, 1));
    }
}

#[test]
fn a_split_into_more_children_than_memory_holds_spills_and_keeps_their_order() {
    let split = processor(async |file: &mut FlowFile, cx: &Context| {
        for number in 0..3000 {
            file.child(FIRST, cx.content(number.to_string().as_bytes()).await?).await?;
        }
        file.set_on_children("fragment.count", "3000");
        Ok(SECOND)
    });
    let (ends, plan) = Ends::line([stage("split", split)]);
    ends.send("", &[("kept", "yes")]);
    let run = Rig::new(plan, 1).boot();
    run.until(|| run.queued(1) > 0);
    assert!(run.engine.queue(1).swapped > 2900);
    let delivered = ends.drain(&run);
    assert!(delivered.iter().all(|it| it.attributes["kept"] == "yes" && it.attributes["fragment.count"] == "3000"));
    assert_eq!(ends.numbers(), Vec::from_iter(0..3000));
}

/// Pads each FlowFile, in a session of its own, to more than the journal takes.
fn padding_ahead(sessions: Arc<AtomicUsize>) -> (Ends, Plan) {
    let pad = driver(async move |cx: &Context| {
        let next = async || {
            let Some(mut session) = cx.input(None).await else { return Ok(None) };
            if let Some(mut file) = session.take() {
                let padded = [&file.content().bytes().await?[..], &[b' '; 500]].concat();
                file.set_content(cx.content(&padded).await?);
                session.route(file, FIRST);
                sessions.fetch_add(1, Relaxed);
            }
            Ok(Some(session))
        };
        cx.commit_each(next).await
    });
    Ends::line([stage("pad", pad)])
}

#[test]
fn work_runs_a_few_sessions_ahead_of_the_disk_and_keeps_its_order() {
    let sessions = Arc::new(AtomicUsize::new(0));
    let (ends, mut plan) = padding_ahead(sessions.clone());
    plan.connections[0].max_count = 3;
    let mut rig = Rig::new(plan, 1);
    let run = rig.boot();
    ends.send_numbers(0..1);
    ends.drain(&run);
    rig.disk.set_faults(Faults { only: ".content", stall: true, ..Faults::default() });
    ends.send_numbers(1..20);
    run.pass(ms(500));
    assert_eq!((sessions.load(Relaxed), run.queued(0), ends.numbers()), (1 + 4, 4 + 3, vec![0]));

    // The first commit fails, and takes those behind it back too.
    rig.disk.set_faults(Faults { only: ".content", write_errors: 1.0, ..Faults::default() });
    run.until(|| run.engine.component(1).errors > 0);
    rig.disk.set_faults(Faults::default());
    ends.drain(&run);
    assert_eq!((sessions.load(Relaxed), ends.numbers()), (20 + 4, Vec::from_iter(0..20)));
}
