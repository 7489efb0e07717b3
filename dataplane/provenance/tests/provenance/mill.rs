//! A flow that edits, clones, splits and joins across shards, and writes down what each of its components saw.
//!
//! `source`, `edit`, then both `split` and `copy`; `split` leads to `merge`, which runs on one shard, and on to `sink`.

use crate::ends::{Ends, stage};
use crate::rig::{FIRST, Rig, Run, SECOND, driver, ms, processor};
use penstock_engine::{Behaviour, Context, FlowFile, Placement, Plan, Result, storage_key};
use penstock_provenance::{Archived, Cursor, Details, Progress, Queries, Query, Wanted};
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

pub struct Mill {
    pub ends: Ends,
    pub plan: Plan,
    /// By component and FlowFile.
    pub seen: Arc<Mutex<BTreeMap<(u64, u64), Seen>>>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Seen {
    pub attributes: BTreeMap<String, String>,
    pub content: Vec<u8>,
}

impl Mill {
    pub fn new() -> Mill {
        let seen = Arc::<Mutex<BTreeMap<_, _>>>::default();
        let log = seen.clone();
        let look = async move |file: &FlowFile, cx: &Context| -> Result<Vec<u8>> {
            let attributes = file.attributes().into_iter().map(|it| (it.0.into(), it.1.into())).collect();
            let content = file.content().bytes().await?.to_vec();
            log.lock()
                .unwrap()
                .insert((storage_key(cx.id()), file.id()), Seen { attributes, content: content.clone() });
            Ok(content)
        };
        let (look_1, look_2, look_3) = (look.clone(), look.clone(), look.clone());
        let edit = processor(async move |file: &mut FlowFile, cx: &Context| {
            let content = look_1(file, cx).await?.to_ascii_uppercase();
            file.set("stage", "edited").remove("doomed").set_content(cx.content(&content).await?);
            Ok(FIRST)
        });
        let split = processor(async move |file: &mut FlowFile, cx: &Context| {
            let (content, mut start) = (look_2(file, cx).await?, 0);
            for (index, line) in content.split_inclusive(|byte| *byte == b'\n').enumerate() {
                let slice = file.content().slice(start..start + line.len() as u64);
                file.child(FIRST, slice).await?.set_number("index", index);
                start += line.len() as u64;
            }
            file.set_on_children("stage", "split");
            Ok(SECOND)
        });
        let merge = driver(async move |cx: &Context| {
            while let Some(mut session) = cx.input(None).await {
                let (parents, mut content): (Vec<_>, _) =
                    (std::iter::from_fn(|| session.take()).take(7).collect(), vec![]);
                for parent in &parents {
                    content.extend(look_3(parent, cx).await?);
                }
                if !parents.is_empty() {
                    let joined = session.join(&parents, cx.content(&content).await?);
                    session.route(joined, FIRST);
                }
                parents.into_iter().for_each(|parent| session.route(parent, SECOND));
                session.commit().await?;
            }
            Ok(())
        });
        let merge = Behaviour { placement: Placement::OneShard, ..merge };
        let (ends, mut plan) = Ends::line([stage("edit", edit), stage("split", split), stage("merge", merge)]);
        let copy = plan.add(stage(
            "copy",
            processor(async move |file: &mut FlowFile, cx: &Context| look(file, cx).await.map(|_| FIRST)),
        ));
        plan.connect(1, FIRST, copy);
        Mill { ends, plan, seen }
    }

    /// A node that has worked off 30 FlowFiles, and is still running.
    pub fn worked(seed: u64) -> (Mill, Rig, Run) {
        let mill = Mill::new();
        let mut rig = Rig::seeded(mill.plan.clone(), 3, seed);
        let run = rig.boot();
        mill.feed(0..30, 3);
        mill.ends.drain(&run);
        (mill, rig, run)
    }

    /// Every tenth has so many lines that its children are born into swap blocks.
    pub fn feed(&self, numbers: std::ops::Range<usize>, shards: usize) {
        for number in numbers {
            let (name, colour) = (format!("File-{number}.txt"), ["red", "green"][number % 2]);
            let attributes = [("colour", colour), ("doomed", "yes"), ("filename", &name)];
            self.ends.send_to(number % shards, text_of(number), &attributes[..if number % 7 == 6 { 2 } else { 3 }]);
        }
    }
}

pub fn text_of(number: usize) -> String {
    (0..if number % 10 == 5 { 120 } else { 1 + number % 4 }).map(|line| format!("line {line} of {number}\n")).collect()
}

pub fn ask<T: 'static>(run: &Run, question: impl AsyncFnOnce(&Queries) -> T + 'static) -> T {
    let queries = Queries::new(run.machine.host(), run.engine.node().clone());
    run.machine.run(async move { question(&queries).await }).expect("the machine runs")
}

pub fn search(run: &Run, query: Query) -> Vec<Details> {
    ask(run, async move |queries| queries.search(&query, &Progress::default()).await.unwrap().events)
}

/// All that comes after a place, by the cursor, which shares little with a search.
pub async fn follow(queries: &Queries, cursor: &mut Cursor, limit: usize) -> Vec<Details> {
    let (mut all, wanted): (_, Wanted) = (vec![], Arc::new(|_, _| true));
    loop {
        let (events, after) = queries.tail(cursor.clone(), limit, &wanted).await.unwrap();
        assert!(events.len() <= limit);
        all.extend(events);
        if std::mem::replace(cursor, after) == *cursor {
            return all;
        }
    }
}

pub fn everything(run: &Run) -> Vec<Details> {
    ask(run.pass(ms(10)), async |queries| follow(queries, &mut Cursor::default(), 500).await)
}

pub async fn bytes(queries: &Queries, content: Archived) -> penstock_provenance::Result<Vec<u8>> {
    let (mut claim, mut all) = (queries.claim(content).await?, vec![]);
    while let Some(stretch) = queries.read(&mut claim).await? {
        all.extend(stretch);
    }
    Ok(all)
}
