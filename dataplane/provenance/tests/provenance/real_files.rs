//! The handle, beside real shards.

use crate::mill::{Mill, text_of};
use futures_lite::future::{block_on, poll_once};
use penstock_engine::Orphans;
use penstock_engine::runtime::{self, Running};
use penstock_provenance::{Direction, Kind, Pattern, Progress, Provenance, Query, Test};
use penstock_storage::{Config, Limits, Node};
use std::time::{Duration, Instant};

/// The niceness of each thread of that name.
fn niceness(name: &str) -> Vec<i32> {
    let stats = std::fs::read_dir("/proc/self/task").unwrap();
    let stats = stats.filter_map(|task| std::fs::read_to_string(task.ok()?.path().join("stat")).ok());
    let nice = |stat: String| stat.split_once(&format!("({name}) "))?.1.split(' ').nth(16)?.parse().ok();
    stats.filter_map(nice).collect()
}

fn until(mut condition: impl FnMut() -> bool) {
    let began = Instant::now();
    while !condition() {
        assert!(began.elapsed() < Duration::from_secs(300), "it never came about");
        std::thread::sleep(Duration::from_millis(10));
    }
}

#[test]
fn it_answers_from_a_lowly_thread_while_the_node_works() {
    let (directory, mill) = (tempfile::tempdir().unwrap(), Mill::new());
    let config = Config { limits: Some(Limits::TINY), ..Config::new([directory.path()], 2) };
    let node = runtime::block_on(async |host| Node::open(&*host, config).await).unwrap().unwrap();
    let running = Running::start(node, mill.plan.clone(), Orphans::Refuse, Duration::from_secs(5)).unwrap();
    let provenance = Provenance::new(running.engine.node().clone());
    assert_eq!(niceness("provenance"), [0; 0]);

    mill.feed(0..30, 2);
    let search = |test| block_on(provenance.search(Query::default().with(test), Progress::default())).unwrap().events;
    block_on(poll_once(provenance.search(Query::default(), Progress::default())));
    until(|| search(Test::Kind(Kind::Receive)).len() == 30);
    assert!(niceness("provenance").iter().any(|nice| *nice >= 12));
    let lines = || mill.ends.texts().concat().lines().count();
    until(|| lines() == (0..30).map(|number| text_of(number).lines().count()).sum::<usize>());

    let named = search(Test::Attribute("filename".into(), Pattern::new("file-15.txt")));
    let received = named.iter().find(|details| details.event.kind == Kind::Receive).unwrap();
    let lineage = block_on(provenance.lineage(vec![received.event.flowfile], Direction::Both, 1000)).unwrap();
    assert_eq!(lineage.events.iter().filter(|event| event.kind == Kind::Fork).count(), 120);
    let mut download = block_on(provenance.content(received.after.content.unwrap())).unwrap();
    let content: Vec<u8> = std::iter::from_fn(|| block_on(download.next()).unwrap()).flatten().collect();
    assert_eq!(content, text_of(15).as_bytes());

    running.engine.stop();
    block_on(running.finished()).unwrap();
    assert_eq!(running.engine.node().damage(), [""; 0]);
    drop((provenance, download));
    until(|| niceness("provenance").is_empty());
}
