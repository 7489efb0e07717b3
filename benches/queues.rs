//! One journalled hop through a queue on one real shard, for each kind of order.

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use penstock_engine::runtime::Running;
use penstock_engine::{Behaviour, ComponentPlan, Content, Context, Driver, Instance, Orphans, Plan, Prioritizer};
use penstock_engine::{Relationship, Result};
use penstock_storage::Config;
use std::time::{Duration, Instant};

const HOPS: u64 = 10;

struct Flood;

impl Driver for Flood {
    async fn run(&self, cx: &Context) -> Result<()> {
        loop {
            let mut session = cx.begin().await?;
            while !session.is_full() {
                let mut file = session.create(Content::default());
                file.set_number("priority", file.id() % 10);
                session.route(file, Relationship(0));
            }
            session.commit().await?;
            cx.breathe().await;
        }
    }
}

fn benchmarks(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("hop");
    for prioritizer in [Prioritizer::FirstInFirstOut, Prioritizer::NewestFirst, Prioritizer::PriorityAttribute] {
        let mut plan = Plan::default();
        plan.add(ComponentPlan::new("flood", &[""], Some(Behaviour::new(|| Ok(Instance::driver(Flood))))));
        for hop in 0..HOPS as usize {
            let next =
                plan.add(ComponentPlan::new(&hop.to_string(), &[""], Some(Behaviour::new(|| Ok(Instance::relay())))));
            plan.connect(hop, Relationship(0), next).prioritizers = vec![prioritizer];
        }
        let directory = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
        let config = Config::new([directory.path()], 1);
        let node =
            penstock_engine::runtime::block_on(async move |host| penstock_storage::Node::open(&*host, config).await);
        let node = node.unwrap().unwrap();
        let running = Running::start(node, plan, Orphans::Refuse, Duration::from_secs(5)).unwrap();
        let passed = || running.engine.component(HOPS as usize).files_in;
        group.throughput(Throughput::Elements(HOPS)).sample_size(20).bench_function(
            format!("{prioritizer:?}"),
            |timer| {
                timer.iter_custom(|count| {
                    let (before, began) = (passed(), Instant::now());
                    while passed() < before + count {
                        std::thread::sleep(Duration::from_millis(1));
                    }
                    began.elapsed().mul_f64(count as f64 / (passed() - before) as f64)
                });
            },
        );
        running.engine.stop();
        futures_lite::future::block_on(running.finished()).unwrap();
    }
}

criterion_group!(all, benchmarks);
criterion_main!(all);
