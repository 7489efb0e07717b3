//! Writes 100 million events through the real journal, and times questions about them.
//!
//! `cargo run --release -p penstock-provenance --example hundred_million -- DIRECTORY [MILLIONS]`
//!
//! Each batch of 1,000 lines of 100 bytes is received, edited, routed, merged into one FlowFile and sent. One line in
//! each 100 batches waits in a queue until a random later batch, as behind a slow destination. The questions are asked
//! three times: straight after the last commit, while most of the journal is not yet compressed; after a restart; and
//! once all is compressed. Last, both shards commit as fast as they can, with a search running every other second.
//!
//! Reads bypass the kernel's cache. A cold lineage is the first question of a new process, and a warm one is not.

use futures_lite::future::{block_on, poll_once};
use penstock_engine::{Content, Key, runtime};
use penstock_provenance::{Direction, Kind, Pattern, Progress, Provenance, Query, Test};
use penstock_storage::{Config, Host, Node, Placed, Record, Route, Slot, Store, Transaction, attributes};
use serde::{Deserialize, Serialize};
use std::ops::Range;
use std::path::Path;
use std::process::Command;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::time::{Duration, Instant};

const BATCH: usize = 1000;
/// RECEIVE, ATTRIBUTES_MODIFIED, ROUTE and DROP for each line, and JOIN, SEND and DROP for the merged FlowFile.
const BATCH_EVENTS: usize = 4 * BATCH + 3;
const SHARDS: usize = 2;
const SAMPLES: usize = 200;

static BATCHES_WRITTEN: AtomicUsize = AtomicUsize::new(0);
static HAS_ENOUGH: AtomicBool = AtomicBool::new(false);

/// FlowFiles to ask about.
#[derive(Default, Serialize, Deserialize)]
struct Samples {
    lines: Vec<u64>,
    merged: Vec<u64>,
    delayed: Vec<u64>,
}

/// Each phase is a process of its own, as a restart is.
fn main() {
    let arguments: Vec<String> = std::env::args().collect();
    let directory = Path::new(arguments.get(1).expect("a directory with 15 GB free"));
    let millions = arguments.get(2).map_or("100", String::as_str);
    let Some(phase) = arguments.get(3) else {
        let data = tempfile::tempdir_in(directory).unwrap();
        let cold = ["cold"; 5];
        let phases = [&["write", "After a restart"][..], &cold, &["compress", "Compressed"], &cold, &["ingest"]];
        for phase in phases.concat() {
            assert!(Command::new(&arguments[0]).arg(data.path()).args([millions, phase]).status().unwrap().success());
        }
        return;
    };
    let (mut config, notes) = (Config::new([directory], SHARDS), directory.join("samples.json"));
    config.provenance.bytes = Some(if phase == "ingest" { 8 << 30 } else { u64::MAX / 2 });
    let samples = || serde_json::from_slice::<Samples>(&std::fs::read(&notes).unwrap()).unwrap();
    let node = runtime::block_on(async move |host| Node::open(&*host, config).await).unwrap().unwrap();
    match phase.as_str() {
        "write" => {
            let batches = (millions.parse::<usize>().expect("a number") * 1_000_000).div_ceil(BATCH_EVENTS * SHARDS);
            let (began, mut samples) = (Instant::now(), Samples::default());
            for part in on_shards(&node, async move |_, store| write(&store, batches).await) {
                samples.lines.extend(part.lines);
                samples.merged.extend(part.merged);
                samples.delayed.extend(part.delayed);
            }
            println!("{} events written in {:.0?}", batches * SHARDS * BATCH_EVENTS, began.elapsed());
            std::fs::write(&notes, serde_json::to_vec(&samples).unwrap()).unwrap();
            ask("After the last commit", node, &samples, directory);
        }
        "compress" => {
            let journal = directory.join("journal");
            on_shards(&node, async move |host, store| {
                let (mut kept, bytes) = (0, || store.node().usage(0).provenance_bytes);
                while std::mem::replace(&mut kept, bytes()) != kept || count(&journal) > 32 {
                    host.sleep(Duration::from_secs(3)).await;
                }
            });
        }
        "cold" => {
            let (provenance, lines) = (Provenance::new(node), samples().lines);
            time("cold lineage of a line", &[lines[fastrand::usize(..lines.len())]], 7..8, |id| {
                lineage(&provenance, id)
            });
        }
        "ingest" => compete(&node, &samples()),
        title => ask(title, node, &samples(), directory),
    }
}

/// The search reads everything and finds nothing, which is the most that one can cost.
fn compete(node: &Arc<Node>, samples: &Samples) {
    const PAIRS: usize = 20;
    let (provenance, writing) = (Provenance::new(node.clone()), node.clone());
    let writers = std::thread::spawn(move || on_shards(&writing, async |_, store| write(&store, usize::MAX).await));
    while BATCHES_WRITTEN.load(Relaxed) == 0 {
        std::thread::sleep(Duration::from_millis(10));
    }
    println!("\nAt full load:");
    let newest = &samples.lines[samples.lines.len() - SAMPLES..];
    time("lineage of a line", newest, 7..8, |id| lineage(&provenance, id));
    let rate = |searches: bool| {
        let (began, before) = (Instant::now(), BATCHES_WRITTEN.load(Relaxed));
        let search = || Box::pin(provenance.search(attribute("filename", "*.none"), Progress::default()));
        let mut running = searches.then(search);
        while began.elapsed() < Duration::from_secs(1) {
            if running.as_mut().and_then(|search| block_on(poll_once(search))).is_some() {
                running = Some(search());
            }
            std::thread::sleep(Duration::from_millis(20));
        }
        ((BATCHES_WRITTEN.load(Relaxed) - before) * BATCH) as f64 / began.elapsed().as_secs_f64()
    };
    // Each goes first as often as the other, so that a drift favours neither.
    let pair = |turn: usize| match (rate(turn % 2 == 1), rate(turn.is_multiple_of(2))) {
        (beside, alone) if turn % 2 == 1 => (alone, beside),
        rates => rates,
    };
    let (alone, beside): (Vec<f64>, Vec<f64>) = (0..PAIRS).map(pair).unzip();
    let mean = |values: &[f64]| values.iter().sum::<f64>() / PAIRS as f64;
    let costs: Vec<f64> = alone.iter().zip(&beside).map(|(one, other)| 100.0 * (one - other) / mean(&alone)).collect();
    let squares: Vec<f64> = costs.iter().map(|cost| (cost - mean(&costs)).powi(2)).collect();
    let error = (mean(&squares) / (PAIRS - 1) as f64).sqrt();
    println!("  {:.0} lines a second alone, and {:.0} beside a search", mean(&alone), mean(&beside));
    println!("  a search costs {:.1}%, with a standard error of {error:.1}", mean(&costs));
    HAS_ENOUGH.store(true, Relaxed);
    writers.join().unwrap();
}

fn lineage(provenance: &Provenance, id: u64) -> usize {
    block_on(provenance.lineage(vec![id], Direction::Both, 100_000)).unwrap().events.len()
}

fn attribute(name: &str, value: &str) -> Query {
    Query::default().with(Test::Attribute(name.into(), Pattern::new(value)))
}

fn ask(title: &str, node: Arc<Node>, samples: &Samples, directory: &Path) {
    let (journal, compressed) = (count(&directory.join("journal")), count(&directory.join("provenance")));
    println!("\n{title}: {journal} journal files, {compressed} compressed, {} MB", node.usage(0).total_bytes >> 20);
    let provenance = Provenance::new(node);
    let lineage = |id: u64| lineage(&provenance, id);
    let search = |query: Query| block_on(provenance.search(query, Progress::default())).unwrap().events.len();
    time("the first lineage", &samples.lines[..1], 7..8, lineage);
    time("lineage of a line", &samples.lines, 7..8, lineage);
    time("lineage of a line that waited", &samples.delayed, 7..8, lineage);
    time("lineage of a merged FlowFile", &samples.merged, 3990..4100, lineage);
    time("search by UUID", &samples.lines, 5..6, |id| search(Query::default().with(Test::FlowFile(id))));
    time("the newest 1,000", &[0; 20], 1000..1001, |_| search(Query::default()));
    time("100 of a rare type", &[0; 5], 100..101, |_| {
        search(Query { limit: 100, ..Query::default() }.with(Test::Kind(Kind::Send)))
    });
    time("1,000 by a common attribute", &[0; 5], 1000..1001, |_| search(attribute("host", "host-7")));
    time("one filename among all", &samples.lines[..1], 4..5, |id| search(attribute("filename", &format!("{id}.log"))));
}

fn time(what: &str, ids: &[u64], expected: Range<usize>, ask: impl Fn(u64) -> usize) {
    let once = |id: &u64| {
        let (began, events) = (Instant::now(), ask(*id));
        assert!(expected.contains(&events), "{what}: {events} events for {id}");
        began.elapsed()
    };
    let mut times: Vec<Duration> =
        fastrand::Rng::with_seed(1).choose_multiple(ids, SAMPLES).into_iter().map(once).collect();
    times.sort();
    println!(
        "  {what:32} median {:>9.1?}  slowest of {:3} {:>9.1?}",
        times[times.len() / 2],
        times.len(),
        times[times.len() - 1]
    );
}

async fn write(store: &Store, batches: usize) -> Samples {
    let (mut random, mut samples, mut waiting) = (fastrand::Rng::with_seed(store.new_id()), Samples::default(), vec![]);
    let route = |queue: Option<u64>| Rc::new(Route { queue, relationship: "success".into(), target: 0 });
    let (onward, away) = (route(Some(9)), route(None));
    let [mut receive, mut edit, mut sort, mut merge, mut send] =
        [2, 3, 4, 5, 6].map(|key| Transaction::new(key, key == 4));
    for batch in (0..batches).take_while(|_| !HAS_ENOUGH.load(Relaxed)) {
        for _ in 0..BATCH {
            let line = format!("{:<99}\n", format!("pump {} reads {} at step {batch}", random.u16(..), random.u64(..)));
            let mut record =
                Record { id: store.new_id(), content: Content::inline(line.as_bytes()), ..Record::default() };
            attributes::push(&mut record.attributes.own, Key::FILENAME, Some(&format!("{}.log", record.id)));
            attributes::push(&mut record.attributes.own, "host".into(), Some(&format!("host-{}", random.u8(..20))));
            receive.fact(Kind::Receive, record.id..record.id + 1, &[], "tcp://sender:5514");
            receive.create(Rc::new(record), None, false, &onward);
        }
        let mut slots = commit(store, &mut receive).await;
        for slot in &slots {
            let mut edits = String::new();
            attributes::push(&mut edits, "level".into(), Some("info"));
            edit.update(*slot, edits, None, &onward);
        }
        commit(store, &mut edit).await;
        if batch % 100 == 0 {
            waiting.push((random.usize(batch..batches), slots.swap_remove(random.usize(..BATCH))));
        }
        samples.lines.push(store.record(slots[random.usize(..slots.len())]).id);
        for (_, slot) in waiting.extract_if(.., |waiter| waiter.0 == batch) {
            samples.delayed.push(store.record(slot).id);
            slots.push(slot);
        }
        slots.iter().for_each(|slot| sort.update(*slot, String::new(), None, &onward));
        commit(store, &mut sort).await;

        let (parents, id): (Vec<u64>, _) = (slots.iter().map(|slot| store.record(*slot).id).collect(), store.new_id());
        slots.iter().for_each(|slot| merge.update(*slot, String::new(), None, &away));
        merge.fact(Kind::Join, id..id + 1, &parents, "");
        merge.create(Rc::new(Record { id, ..Record::default() }), None, false, &onward);
        send.update(commit(store, &mut merge).await[0], String::new(), None, &away);
        send.fact(Kind::Send, id..id + 1, &[], "file:/archive");
        commit(store, &mut send).await;
        samples.merged.push(id);
        BATCHES_WRITTEN.fetch_add(1, Relaxed);
        penstock_storage::yield_now().await;
    }
    store.seal().await.unwrap();
    samples
}

async fn commit(store: &Store, transaction: &mut Transaction) -> Vec<Slot> {
    let mut slots = vec![];
    let placed =
        |_, placed: Placed<'_>| slots.extend(if let Placed::File(slot, _) = placed { Some(slot) } else { None });
    store.commit(transaction, placed).await.unwrap();
    slots
}

fn on_shards<T: Send + 'static>(
    node: &Arc<Node>,
    work: impl AsyncFnOnce(Rc<dyn Host>, Rc<Store>) -> T + Clone + Send + 'static,
) -> Vec<T> {
    let start = |shard| {
        let (node, work) = (node.clone(), work.clone());
        let run =
            async move |host: Rc<dyn Host>| work(host.clone(), Store::start(host, node, shard).await.unwrap()).await;
        std::thread::spawn(|| runtime::block_on(run).unwrap())
    };
    (0..SHARDS).map(start).collect::<Vec<_>>().into_iter().map(|thread| thread.join().unwrap()).collect()
}

fn count(directory: &Path) -> usize {
    directory.read_dir().unwrap().count()
}
