//! Schedules, Concurrent Tasks, penalties, yields and retries.

use crate::ends::{Ends, stage};
use crate::rig::{FIRST, Rig, SECOND, driver, ms, processor};
use penstock_engine::{Backoff, Behaviour, ComponentPlan, Context, FlowFile, Plan, Retry, Schedule};
use std::sync::{Arc, Mutex};
use std::time::Duration;

/// The wall-clock times at which a source runs in ten seconds, on three shards.
fn runs_of(schedule: Schedule, backs_off: bool) -> Vec<i64> {
    let runs = Arc::new(Mutex::new(vec![]));
    let log = runs.clone();
    let source = driver(async move |cx: &Context| {
        while cx.scheduled().await {
            log.lock().unwrap().push(cx.wall_ms());
            backs_off.then(|| cx.back_off());
        }
        Ok(())
    });
    let mut plan = Plan::default();
    plan.add(ComponentPlan { schedule, yield_duration: ms(3000), ..stage("source", source) });
    Rig::new(plan, 3).boot().pass(ms(9900));
    runs.lock().unwrap().clone()
}

#[test]
fn timers_cron_and_yields_count_for_the_node() {
    assert_eq!(runs_of(Schedule::Timer(ms(1000)), false).len(), 10);
    assert_eq!(runs_of(Schedule::Timer(Duration::ZERO), true).len(), 4);
    let every_other_second = Schedule::Cron(Arc::new(|wall_ms| Some((wall_ms / 2000 + 1) * 2000)));
    let runs = runs_of(every_other_second, false);
    assert!(runs.len() == 4 && runs.iter().all(|wall_ms| wall_ms % 2000 < 5), "{runs:?}");
}

#[test]
fn a_scheduled_processor_takes_one_flowfile_a_run() {
    let pass = processor(async |_: &mut FlowFile, _: &Context| Ok(FIRST));
    let (ends, plan) = Ends::line([ComponentPlan { schedule: Schedule::Timer(ms(1000)), ..stage("paced", pass) }]);
    (0..10).for_each(|number| ends.send_to(number % 2, "", &[]));
    Rig::new(plan, 2).boot().pass(ms(3500));
    assert_eq!(ends.texts().len(), 4);
}

#[test]
fn concurrent_tasks_limits_calls_over_all_shards() {
    for (concurrent_tasks, shards) in [(1, 3), (5, 2), (4, 1)] {
        let calls = Arc::new(Mutex::new((0, 0)));
        let counts = calls.clone();
        let call = processor(async move |_: &mut FlowFile, cx: &Context| {
            let change = |by| {
                let (now, most) = &mut *counts.lock().unwrap();
                *now += by;
                *most = (*now).max(*most);
            };
            change(1);
            cx.sleep(ms(50)).await;
            change(-1);
            Ok(FIRST)
        });
        let call = ComponentPlan { concurrent_tasks, ..stage("call", Behaviour { calls_out: true, ..call }) };
        let (ends, plan) = Ends::line([call]);
        (0..30).for_each(|number| ends.send_to(number % shards, "", &[]));
        assert_eq!(ends.drain(&Rig::new(plan, shards).roomy().boot()).len(), 30);
        assert_eq!(calls.lock().unwrap().1, concurrent_tasks as i32);
    }
}

#[test]
fn others_pass_a_penalized_flowfile() {
    let penalize = processor(async |file: &mut FlowFile, _: &Context| {
        file.get("slow").is_some().then(|| file.penalize());
        Ok(FIRST)
    });
    let (ends, plan) = Ends::line([stage("penalize", penalize)]);
    ends.send("slow", &[("slow", "")]);
    ends.send("quick", &[]);
    let delivered = ends.drain(&Rig::new(plan, 1).boot());
    assert_eq!(ends.texts(), ["quick", "slow"]);
    assert!(delivered[0].at < ms(1000) && (30_000..31_000).contains(&delivered[1].at.as_millis()));
}

#[test]
fn a_retried_relationship_is_taken_only_after_its_attempts_with_doubling_waits() {
    for (backoff, order) in [(Backoff::Penalize, ["good", "bad"]), (Backoff::Yield, ["bad", "good"])] {
        let tries = Arc::new(Mutex::new(vec![]));
        let log = tries.clone();
        let judge = processor(async move |file: &mut FlowFile, cx: &Context| {
            let is_bad = file.size() == 3;
            log.lock().unwrap().extend(is_bad.then(|| cx.now().as_secs()));
            file.set("edits", format!("{}x", file.get("edits").unwrap_or_default()));
            Ok(if is_bad { SECOND } else { FIRST })
        });
        let retry = Retry { relationships: vec![SECOND], attempts: 4, backoff, max_backoff: ms(5000) };
        let (ends, mut plan) = Ends::line([ComponentPlan { retry, penalty: ms(1000), ..stage("judge", judge) }]);
        plan.connections[1].relationships.push(SECOND);
        ends.send("bad", &[]);
        ends.send("good", &[]);
        let delivered = ends.drain(&Rig::new(plan, 1).boot());
        assert_eq!(*tries.lock().unwrap(), [0, 1, 3, 7, 12]);
        assert_eq!(ends.texts(), order);
        assert!(delivered.iter().all(|item| item.attributes["edits"] == "x"));
    }
}
