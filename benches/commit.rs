//! Durable commits of 200-byte FlowFiles, beside a plain append and `fdatasync` of the same content.

use criterion::{BenchmarkId, Criterion, Throughput, criterion_group, criterion_main};
use penstock_engine::{Content, runtime};
use penstock_storage::{Config, Node, Record, Result, Route, Store, Transaction};
use std::io::Write;
use std::rc::Rc;
use std::time::{Duration, Instant};

const CONTENT: [u8; 200] = [b'x'; 200];

fn commit(rounds: u64, batch: u64) -> Duration {
    let directory = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let config = Config::new([directory.path()], 1);
    let timed = runtime::block_on(async move |host| -> Result<Duration> {
        let store = Store::start(host.clone(), Node::open(&*host, config).await?, 0).await?;
        let route = Rc::new(Route { queue: None, relationship: "success".into(), target: 0 });
        let (mut transaction, began) = (Transaction::new(2, false), Instant::now());
        for _ in 0..rounds {
            for _ in 0..batch {
                let record = Record { id: store.new_id(), content: Content::inline(&CONTENT), ..Record::default() };
                transaction.create(Rc::new(record), None, false, &route);
            }
            store.durable(store.commit(&mut transaction, |_, _| {}).await?).await;
        }
        Ok(began.elapsed())
    });
    timed.unwrap().unwrap()
}

fn benchmarks(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("commit");
    for batch in [1, 1000] {
        group.throughput(Throughput::Elements(batch)).sample_size(10);
        group.bench_function(BenchmarkId::new("journal", batch), |timer| {
            timer.iter_custom(|rounds| commit(rounds, batch))
        });
        group.bench_function(BenchmarkId::new("fdatasync", batch), |timer| {
            let (mut file, bytes) =
                (tempfile::tempfile_in(env!("CARGO_TARGET_TMPDIR")).unwrap(), CONTENT.repeat(batch as usize));
            timer.iter(|| file.write_all(&bytes).and_then(|()| file.sync_data()).unwrap());
        });
    }
}

criterion_group!(all, benchmarks);
criterion_main!(all);
