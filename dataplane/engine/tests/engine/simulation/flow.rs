//! Flows of components that between them use all that the engine offers, and keep each FlowFile's `parts` true.

use super::ledger::{Ledger, Removal, Shared};
use super::parts::Parts;
use crate::ends::stage;
use crate::rig::{FIRST, SECOND, driver, keyed_driver, ms, processor};
use penstock_engine::{Backoff, Behaviour, ComponentPlan, Context, Error, Event, FlowFile, Origin, Parked, Placement};
use penstock_engine::{Plan, Prioritizer, Relationship, Result, Retry, Session, StateScope};

#[derive(Clone, Copy, Debug)]
pub enum Kind {
    Rewrite,
    Split,
    Merge,
    Count,
    Gather,
    Call,
    Falter,
    Copy,
}

impl Kind {
    pub const ALL: [Kind; 8] =
        [Kind::Rewrite, Kind::Split, Kind::Count, Kind::Copy, Kind::Merge, Kind::Gather, Kind::Call, Kind::Falter];
}

/// Two sources, the stages in a row, and last the sink. Every byte passes every stage.
pub fn build(kinds: &[Kind], ledger: &Shared, random: &mut fastrand::Rng) -> Plan {
    let mut plan = Plan::default();
    let polled = Behaviour { placement: Placement::OneShard, ..poll(ledger.clone()) };
    let mut last = vec![plan.add(stage("listen", listen(ledger.clone()))), plan.add(stage("poll", polled))];
    for (index, kind) in kinds.iter().enumerate() {
        let next = plan.add(component(&format!("{kind:?}-{index}"), *kind, ledger.clone()));
        last.drain(..).for_each(|last| _ = plan.connect(last, FIRST, next));
        last.push(next);
        match kind {
            Kind::Copy => {
                let reader = plan.add(stage(&format!("read-{index}"), read_and_drop(ledger.clone())));
                plan.connect(next, FIRST, reader);
            }
            Kind::Falter => _ = plan.connect(next, SECOND, next),
            _ => {}
        }
    }
    let sink = plan.add(stage("sink", deliver(ledger.clone())));
    last.drain(..).for_each(|last| _ = plan.connect(last, FIRST, sink));
    for component in &mut plan.components {
        (component.penalty, component.yield_duration) = (ms(random.u64(1..20)), ms(random.u64(1..20)));
    }
    for connection in &mut plan.connections {
        connection.max_count = *random.choice(&[8, 50, 10_000, 10_000]).unwrap();
        let orders = [Prioritizer::NewestFirst, Prioritizer::OldestFirst];
        connection.prioritizers.extend(orders.get(random.usize(..8)));
    }
    plan
}

fn component(name: &str, kind: Kind, ledger: Shared) -> ComponentPlan {
    let pass = processor(async |_: &mut FlowFile, _: &Context| Ok(FIRST));
    match kind {
        Kind::Rewrite => stage(name, processor(rewrite)),
        Kind::Split => stage(name, processor(split)),
        Kind::Merge => stage(name, driver(merge)),
        Kind::Count => stage(name, Behaviour { placement: Placement::ByKey, ..keyed_driver(key, count) }),
        Kind::Gather => stage(name, Behaviour { placement: Placement::OneShard, ..pass }),
        Kind::Copy => stage(name, pass),
        Kind::Call => {
            let call = processor(async move |file: &mut FlowFile, cx: &Context| {
                let content = file.content().bytes().await?;
                ledger.get().check_content(&parts(file), &content);
                cx.sleep(ms(cx.random() % 2)).await;
                Ok(FIRST)
            });
            ComponentPlan { concurrent_tasks: 4, ..stage(name, Behaviour { calls_out: true, ..call }) }
        }
        Kind::Falter => {
            let retry =
                Retry { relationships: vec![SECOND], attempts: 1, backoff: Backoff::Penalize, max_backoff: ms(50) };
            ComponentPlan { retry, ..stage(name, Behaviour { failure: Some(SECOND), ..processor(falter) }) }
        }
    }
}

fn parts(file: &FlowFile) -> Parts {
    Parts::parse(file.get(Parts::KEY))
}

async fn receive(cx: &Context, session: &mut Session, message: u64) -> Result<()> {
    let parts = Parts::whole(message);
    let mut file = session.receive(&Origin::new("test://").with("via", "test"), cx.content(&parts.content()).await?);
    file.set(Parts::KEY, parts.text());
    session.route(file, FIRST);
    Ok(())
}

/// Its senders never send a message twice.
fn listen(ledger: Shared) -> Behaviour {
    driver(async move |cx: &Context| {
        while cx.pause(ms(cx.random() % 3)).await && ledger.get().budget > 0 {
            let mut session = cx.begin().await?;
            let messages = {
                let ledger = &mut *ledger.get();
                let count = ledger.budget.min(1 + cx.random() % 4);
                ledger.budget -= count;
                ledger.next_message += count;
                ledger.next_message - count..ledger.next_message
            };
            for message in messages.clone() {
                receive(cx, &mut session, message).await?;
            }
            let (commit, ledger) = (session.commit().await?, ledger.clone());
            cx.spawn(async move {
                commit.durable().await;
                ledger.get().acknowledged.extend(messages);
                Ok(())
            });
        }
        Ok(())
    })
}

/// As a tailed file is read: the offset commits with the data.
fn poll(ledger: Shared) -> Behaviour {
    driver(async move |cx: &Context| {
        while cx.pause(ms(cx.random() % 8)).await {
            let mut session = cx.begin().await?;
            let offset = number(session.state(cx.own_state(), "offset").as_deref());
            if offset >= ledger.get().polled {
                break;
            }
            receive(cx, &mut session, Ledger::FIRST_POLLED + offset).await?;
            session.set_state(cx.own_state(), "offset", Some(&(offset + 1).to_le_bytes()))?;
            session.commit().await?.durable().await;
            ledger.get().acknowledged.insert(Ledger::FIRST_POLLED + offset);
        }
        Ok(())
    })
}

async fn rewrite(file: &mut FlowFile, cx: &Context) -> Result<Relationship> {
    let (mask, mut parts) = (cx.random() as u8, parts(file));
    let content: Vec<u8> = file.content().bytes().await?.iter().map(|byte| byte ^ mask).collect();
    parts.0.iter_mut().for_each(|part| part.mask ^= mask);
    file.set_content(cx.content(&content).await?).set(Parts::KEY, parts.text());
    Ok(FIRST)
}

/// Now and then into so many that they spill.
async fn split(file: &mut FlowFile, cx: &Context) -> Result<Relationship> {
    let (parts, content) = (parts(file), file.content().clone());
    let step = content.size().div_ceil(if cx.random().is_multiple_of(24) { 60 } else { 1 + cx.random() % 2 });
    for start in (0..content.size()).step_by(step as usize) {
        let range = start..start + step;
        file.child(FIRST, content.slice(range.clone())).await?.set(Parts::KEY, parts.slice(range).text());
    }
    file.set_on_children("split", "yes");
    Ok(Relationship::REMOVE)
}

/// Bins three, and sends a remainder to one shard, where it waits a little longer.
async fn merge(cx: &Context) -> Result<()> {
    let (mut bin, mut deadline): (Vec<Parked>, _) = (vec![], None);
    while let Some(mut session) = cx.input(deadline).await {
        while let Some(file) = (bin.len() < 3).then(|| session.take()).flatten() {
            bin.push(session.park(file));
        }
        let is_due = cx.now() >= *deadline.get_or_insert(cx.now() + ms(5));
        if bin.len() < 3 && !is_due {
            continue;
        }
        deadline = None;
        if bin.len() < 3 && cx.home_of("bin") != cx.shard() {
            cx.send_home("bin", bin.drain(..), ms(5));
        }
        let files: Vec<FlowFile> = bin.drain(..).map(|ticket| session.resume(ticket)).collect();
        if !files.is_empty() {
            let mut writer = cx.writer();
            for file in &files {
                writer.copy(file.content()).await?;
            }
            let mut merged = session.join(&files, writer.finish().await?);
            merged.set(Parts::KEY, Parts(files.iter().flat_map(|file| parts(file).0).collect()).text());
            session.route(merged, FIRST);
            files.into_iter().for_each(|file| session.route(file, Relationship::REMOVE));
            session.commit().await?;
        }
    }
    Ok(())
}

fn key(file: &FlowFile) -> Option<String> {
    Some((parts(file).0[0].message % 11).to_string())
}

/// Adds up, for each key, the bytes that pass.
async fn count(cx: &Context) -> Result<()> {
    let scope = StateScope::by_key(cx.id());
    while let Some(mut session) = cx.input(None).await {
        while let Some(file) = session.take() {
            let key = key(&file).unwrap();
            let total = number(session.state(scope, &key).as_deref()) + file.size();
            session.set_state(scope, &key, Some(&total.to_le_bytes()))?;
            session.route(file, FIRST);
        }
        session.commit().await?;
    }
    Ok(())
}

/// Its edits are wrong whenever it fails, so they must be undone.
async fn falter(file: &mut FlowFile, cx: &Context) -> Result<Relationship> {
    let luck = cx.random() % 12;
    if luck > 1 {
        return Ok(FIRST);
    }
    file.copy(FIRST);
    file.set_content(cx.content(&[0; 300]).await?);
    Err(if luck == 0 { Error::data("bad luck") } else { Error::retry("bad luck") })
}

fn read_and_drop(ledger: Shared) -> Behaviour {
    processor(async move |file: &mut FlowFile, _: &Context| {
        let content = file.content().bytes().await?;
        ledger.get().check_content(&parts(file), &content);
        Ok(Relationship::REMOVE)
    })
}

pub fn deliver(ledger: Shared) -> Behaviour {
    driver(async move |cx: &Context| {
        while let Some(mut session) = cx.input(None).await {
            let files: Vec<FlowFile> = std::iter::from_fn(|| session.take()).take(5).collect();
            session.flushed().await;
            let mut sent = vec![];
            for mut file in files {
                let outcome = file.content().bytes().await.map(|content| {
                    ledger.get().check_content(&parts(&file), &content);
                    ledger.get().deliver(file.id(), parts(&file));
                    sent.push(file.report(Event::Send, "test://").id());
                    Relationship::REMOVE
                });
                session.conclude(file, outcome.map_err(Into::into));
            }
            let commit = session.commit().await.inspect_err(|_| ledger.get().set_removal(&sent, Removal::InDoubt))?;
            let ledger = ledger.clone();
            cx.spawn(async move {
                commit.durable().await;
                ledger.get().set_removal(&sent, Removal::Durable);
                Ok(())
            });
        }
        Ok(())
    })
}

pub fn number(bytes: Option<&[u8]>) -> u64 {
    bytes.map_or(0, |bytes| u64::from_le_bytes(bytes.try_into().unwrap()))
}
