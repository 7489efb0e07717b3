//! Sources and processors hold back for busy components downstream, and for no others.

use crate::ends::stage;
use crate::rig::{FIRST, Rig, driver, ms, processor};
use penstock_engine::runtime::Running;
use penstock_engine::{Behaviour, ComponentPlan, Content, Context, FlowFile, Plan};
use penstock_storage::{Config, Limits};
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

/// The FlowFiles between a source and the end of its chain.
#[derive(Default)]
struct Between {
    made: AtomicU64,
    ended: AtomicU64,
    most: AtomicU64,
}

impl Between {
    fn add(&self, count: u64) {
        let made = self.made.fetch_add(count, Relaxed) + count;
        self.most.fetch_max(made - self.ended.load(Relaxed), Relaxed);
    }
}

/// The last component takes that long for each FlowFile, or is stopped.
fn chain(source: Behaviour, hops: usize, between: &Arc<Between>, each: Option<Duration>) -> Plan {
    let (mut plan, between) = (Plan::default(), between.clone());
    let end = driver(async move |cx: &Context| {
        while let Some(mut session) = cx.input(None).await {
            let most = if each == Some(Duration::ZERO) { usize::MAX } else { 1 };
            for file in std::iter::from_fn(|| session.take()).take(most).collect::<Vec<_>>() {
                session.route(file, FIRST);
                between.ended.fetch_add(1, Relaxed);
            }
            session.commit().await?;
            if most == 1 {
                cx.sleep(each.unwrap()).await;
            }
        }
        Ok(())
    });
    let pass = processor(async |_: &mut FlowFile, _: &Context| Ok(FIRST));
    let hops = (0..hops).map(|hop| stage(&format!("hop {hop}"), pass.clone()));
    let mut last = plan.add(stage("source", source));
    for component in hops.chain([ComponentPlan::new("end", &["first"], each.map(|_| end))]) {
        let next = plan.add(component);
        plan.connect(std::mem::replace(&mut last, next), FIRST, next);
    }
    plan
}

/// On the real executor, whose tasks take turns. Those of the simulator run in any order.
#[test]
fn a_long_chain_holds_few_batches() {
    const BATCH: u64 = 600;
    const TOTAL: u64 = 30 * BATCH;
    let between = Arc::new(Between::default());
    let tally = between.clone();
    let source = driver(async move |cx: &Context| {
        while tally.made.load(Relaxed) < TOTAL && cx.scheduled().await {
            let mut session = cx.begin().await?;
            for _ in 0..BATCH {
                let file = session.create(Content::default());
                session.route(file, FIRST);
            }
            session.commit().await?;
            tally.add(BATCH);
        }
        Ok(())
    });
    let plan = chain(source, 20, &between, Some(Duration::ZERO));
    let config = Config { memory_bytes: 1 << 30, ..Config::new(["/a"], 1) };
    let (running, began) = (Running::scratch(config, plan, ms(1000)).unwrap(), Instant::now());
    while between.ended.load(Relaxed) < TOTAL {
        assert!(running.check().is_ok() && began.elapsed() < ms(120_000));
        std::thread::sleep(ms(10));
    }
    running.engine.stop();
    assert!(between.most.load(Relaxed) <= 8 * BATCH, "{:?}", between.most);
}

/// How many of 40 FlowFiles, of which four fill the cache, were in the flow at once, and when the last was made.
fn keeping_pace(each: Option<Duration>) -> (u64, Duration) {
    let between = Arc::new(Between::default());
    let tally = between.clone();
    let source = driver(async move |cx: &Context| {
        while tally.made.load(Relaxed) < 40 && cx.scheduled().await {
            cx.keep_pace().await;
            let mut session = cx.begin().await?;
            let file = session.create(cx.content(&[0; Limits::TINY.cache_bytes / 4]).await?);
            session.route(file, FIRST);
            session.commit().await?;
            tally.add(1);
        }
        Ok(())
    });
    let run = Rig::new(chain(source, 3, &between, each), 1).roomy().boot();
    let began = run.machine.host().now();
    run.until(|| between.made.load(Relaxed) == 40);
    (between.most.load(Relaxed), run.machine.host().now() - began)
}

#[test]
fn a_source_keeps_pace_with_a_busy_component_some_hops_away() {
    assert!(keeping_pace(Some(ms(20))).0 <= 4);
}

#[test]
fn a_source_waits_only_once_for_a_component_that_is_stopped_or_slow() {
    for each in [None, Some(ms(5000))] {
        let (most, time) = keeping_pace(each);
        assert!(most >= 39 && time < ms(500), "{most}, {time:?}");
    }
}
