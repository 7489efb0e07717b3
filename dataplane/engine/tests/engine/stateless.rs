//! Stateless groups: one transaction from the input to the sinks.

use crate::ends::{Ends, numbered, stage};
use crate::rig::{FIRST, Rig, Run, SECOND, driver, ms, processor};
use penstock_engine::{Behaviour, ComponentPlan, Context, Error, Event, Instance, Placement, Plan, Stateless};
use penstock_storage::provenance::{self, Filter};
use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

fn port(name: &str) -> ComponentPlan {
    stage(name, Behaviour::new(|| Ok(Instance::relay())))
}

/// Encloses the components at those places. The last is the outlet.
fn enclose(mut plan: Plan, members: std::ops::RangeInclusive<usize>, tasks: usize, settings: Stateless) -> Plan {
    let outlets = [settings.failure_ports.clone(), vec![*members.end()]].concat();
    let members = members.chain(settings.failure_ports.clone()).collect();
    let group = ComponentPlan { concurrent_tasks: tasks, penalty: ms(500), ..ComponentPlan::new("group", &[], None) };
    plan.enclose(group, Stateless { members, outlets, timeout: ms(3000), ..settings });
    plan
}

fn in_memory() -> Stateless {
    Stateless { is_in_memory: true, ..Stateless::default() }
}

/// Makes a child for each half of the content, with a mark after it.
fn halve() -> ComponentPlan {
    let halve = processor(async |file, cx| {
        for half in file.content().bytes().await?.chunks(file.size().div_ceil(2) as usize) {
            file.child(FIRST, cx.content(&[half, b"<half>"].concat()).await?).await?;
        }
        Ok(SECOND)
    });
    stage("halve", halve)
}

fn unmark() -> ComponentPlan {
    let unmark = processor(async |file, cx| {
        let bytes = file.content().bytes().await?;
        file.set_content(cx.content(bytes.strip_suffix(b"<half>").unwrap()).await?);
        Ok(FIRST)
    });
    stage("unmark", unmark)
}

/// Reports a SEND, and counts it.
fn send(count: &Arc<AtomicUsize>) -> ComponentPlan {
    let count = count.clone();
    let send = processor(async move |file, _| {
        count.fetch_add(1, Relaxed);
        file.report(Event::Send, "test://out");
        Ok(FIRST)
    });
    stage("send", send)
}

/// Fails so many times before it passes anything.
fn flaky(failures: usize) -> ComponentPlan {
    let tries = Arc::new(AtomicUsize::new(0));
    let flaky = move || if tries.fetch_add(1, Relaxed) < failures { Err(Error::retry("not yet")) } else { Ok(FIRST) };
    stage("flaky", processor(async move |_, _| flaky()))
}

/// Puts a running number, which it keeps in its state, in place of the content.
fn count() -> ComponentPlan {
    let count = driver(async |cx: &Context| {
        while let Some(mut session) = cx.input(None).await {
            while let Some(mut file) = session.take() {
                let number = session.state(cx.own_state(), "n").map_or(0, |last| last[0]) + 1;
                session.set_state(cx.own_state(), "n", Some(&[number]))?;
                file.set_content(cx.content(number.to_string().as_bytes()).await?);
                session.route(file, FIRST);
            }
            session.commit().await?;
        }
        Ok(())
    });
    stage("count", Behaviour { placement: Placement::OneShard, ..count })
}

fn events(rig: &mut Rig) -> Vec<Event> {
    rig.inspect(async |host, node| {
        let mut kinds = vec![];
        provenance::scan(host, node, &Filter::default(), |event| kinds.push(event.kind)).await.unwrap();
        kinds
    })
}

fn tally(events: &[Event], kind: Event) -> usize {
    events.iter().filter(|event| **event == kind).count()
}

fn bulletin(run: &Run) -> String {
    run.engine.component(run.engine.plan().components.len() - 1).bulletins.pop().unwrap().message
}

fn is_on_disk(rig: &Rig, text: &[u8]) -> bool {
    rig.disk.files().iter().any(|file| rig.disk.read(file).windows(text.len()).any(|window| window == text))
}

#[test]
fn a_failure_undoes_all_steps_and_state_but_what_was_sent() {
    let sent = Arc::default();
    let (ends, plan) = Ends::line([port("in"), halve(), count(), send(&sent), flaky(3), port("out")]);
    let mut rig = Rig::new(enclose(plan, 1..=6, 1, Stateless::default()), 2);
    let run = rig.boot();
    ends.send("ab", &[]);
    run.pass(ms(300));
    assert_eq!((run.queued(0), ends.texts().len()), (1, 0));
    assert_eq!(bulletin(&run), "a transaction was rolled back: flaky: not yet");
    ends.drain(&run);
    assert_eq!((ends.numbers(), sent.load(Relaxed)), (vec![1, 2], 6));
    run.stop();
    let events = events(&mut rig);
    let kinds = [Event::Send, Event::Fork, Event::ContentModified, Event::Create, Event::Drop];
    assert_eq!(kinds.map(|kind| tally(&events, kind)), [6, 2, 2, 0, 3]);
}

#[test]
fn at_a_failure_port_the_input_leaves_as_it_came_and_nothing_else_does() {
    let judge = processor(async |file, _| Ok(if file.content().bytes().await?[0] == b'!' { SECOND } else { FIRST }));
    let (ends, mut plan) = Ends::line([port("in"), halve(), unmark(), stage("judge", judge), port("out")]);
    let failed = plan.add(port("failed"));
    plan.connect(4, SECOND, failed);
    plan.connect(failed, FIRST, 6);
    let mut rig = Rig::new(enclose(plan, 1..=5, 1, Stateless { failure_ports: vec![failed], ..in_memory() }), 1);
    let run = rig.boot();
    ["ab", "c!", "de"].iter().for_each(|text| ends.send(text, &[]));
    ends.drain(&run);
    assert_eq!(BTreeSet::from_iter(ends.texts()), ["a", "b", "c!", "d", "e"].map(String::from).into());
    assert_eq!(ends.texts().len(), 5);
}

#[test]
fn a_transaction_that_takes_too_long_is_rolled_back_and_tried_again() {
    let tries = Arc::new(AtomicUsize::new(0));
    let slow = processor(async move |_, cx| {
        cx.sleep(ms(if tries.fetch_add(1, Relaxed) == 0 { 60_000 } else { 1 })).await;
        Ok(FIRST)
    });
    let (ends, plan) = Ends::line([port("in"), stage("slow", slow), port("out")]);
    let run = Rig::new(enclose(plan, 1..=3, 1, Stateless::default()), 1).boot();
    ends.send("a", &[]);
    let delivered = ends.drain(&run);
    assert!(delivered.len() == 1 && (ms(3500)..ms(5000)).contains(&delivered[0].at), "{delivered:?}");
    assert_eq!(bulletin(&run), "a transaction was rolled back: after 3s FlowFiles were still in in/first/slow");
}

#[test]
fn a_source_inside_acknowledges_only_what_has_reached_the_end() {
    let slow = processor(async |_, cx| Ok((cx.sleep(ms(400)).await, FIRST).1));
    let (ends, plan) = Ends::line([stage("slow", slow), flaky(1), port("out")]);
    let run = Rig::new(enclose(plan, 0..=3, 1, in_memory()), 1).boot();
    ends.send("refused", &[]);
    run.pass(ms(2000));
    ends.send("kept", &[]);
    run.pass(ms(300));
    assert_eq!(ends.state().acknowledged, 0);
    ends.await_acknowledged(&run, 1);
    ends.drain(&run);
    assert_eq!((ends.texts(), ends.state().acknowledged), (vec!["kept".into()], 1));
}

#[test]
fn a_stop_lets_the_transaction_finish() {
    let slow = processor(async |_, cx| Ok((cx.sleep(ms(400)).await, FIRST).1));
    let (ends, plan) = Ends::line([stage("slow", slow), port("out")]);
    let run = Rig::new(enclose(plan, 0..=2, 1, in_memory()), 1).boot();
    ends.send("a", &[]);
    run.pass(ms(100));
    run.stop();
    assert_eq!(ends.state().acknowledged, 1);
}

#[test]
fn a_merge_is_given_input_until_it_has_enough() {
    let merge = driver(async |cx: &Context| {
        let mut bin = vec![];
        while let Some(mut session) = cx.input(None).await {
            while let Some(file) = session.take() {
                bin.push(session.park(file));
            }
            if bin.len() >= 3 {
                let files: Vec<_> = bin.drain(..).map(|ticket| session.resume(ticket)).collect();
                let merged = session.join(&files, cx.content(files.len().to_string().as_bytes()).await?);
                session.route(merged, FIRST);
                files.into_iter().for_each(|file| session.route(file, SECOND));
            }
            session.commit().await?;
        }
        Ok(())
    });
    let (ends, plan) = Ends::line([port("in"), stage("merge", merge), port("out")]);
    let mut rig = Rig::new(enclose(plan, 1..=3, 1, Stateless::default()), 2);
    let run = rig.boot();
    ends.send_numbers(0..7);
    run.pass(ms(1000));
    assert_eq!((ends.numbers(), run.queued(0)), (vec![3, 3], 1));
    run.stop();
    assert_eq!(rig.boot().queued(0), 1);
}

#[test]
fn content_in_memory_is_written_only_when_it_leaves_or_is_past_the_budget() {
    for (settings, bytes, is_written) in [
        (in_memory(), 100, false),
        (in_memory(), 6000, false),
        (in_memory(), 60_000, true),
        (Stateless::default(), 100, true),
    ] {
        let (ends, plan) = Ends::line([halve(), unmark(), port("out")]);
        let mut rig = Rig::new(enclose(plan, 0..=3, 1, settings), 1);
        rig.plan.components[4].behaviour = None;
        let run = rig.boot();
        ends.send("x".repeat(bytes), &[]);
        ends.await_acknowledged(&run, 1);
        assert_eq!(is_on_disk(&rig, b"x<half>"), is_written, "{bytes}");
        drop(run);
        rig.disk.cut_power();
        rig.plan.components[4].behaviour = Some(ends.sink());
        ends.drain(&rig.boot());
        assert_eq!(ends.texts(), vec!["x".repeat(bytes / 2); 2]);
    }
}

#[test]
fn a_transaction_that_outgrows_the_memory_is_refused_and_its_input_kept() {
    let burst = processor(async |file, _| {
        for _ in 0..100_000 {
            file.child(FIRST, Default::default()).await?;
        }
        Ok(SECOND)
    });
    let (ends, plan) = Ends::line([port("in"), stage("burst", burst), port("out")]);
    let run = Rig::new(enclose(plan, 1..=3, 1, Stateless::default()), 1).boot();
    ends.send("a", &[]);
    run.pass(ms(200));
    assert!(bulletin(&run).contains("raise --memory"), "{}", bulletin(&run));
    assert_eq!((run.queued(0), run.all_queued()), (1, 1));
}

#[test]
fn queues_and_state_follow_a_change_of_engine_and_of_shards() {
    let (ends, standard) = Ends::line([port("in"), count(), port("out")]);
    let stateless = enclose(standard.clone(), 1..=3, 1, Stateless::default());
    let mut halted = standard.clone();
    halted.components[2].behaviour = None;
    let mut rig = Rig::new(standard.clone(), 2);
    for shards in 2..6 {
        rig.config.shards = shards;
        let run = rig.boot();
        for plan in [&standard, &stateless, &halted, &stateless] {
            run.change(plan.clone()).unwrap();
            ends.send("", &[]);
            run.pass(ms(200));
        }
        ends.drain(&run);
        rig.plan = if shards % 2 == 0 { stateless.clone() } else { standard.clone() };
    }
    assert_eq!(ends.numbers(), Vec::from_iter(1..=16));
}

#[test]
fn transactions_run_side_by_side_up_to_the_concurrent_tasks() {
    for (tasks, expected) in [(1, 1), (3, 3)] {
        let counts = Arc::new([AtomicUsize::new(0), AtomicUsize::new(0)]);
        let seen = counts.clone();
        let slow = processor(async move |_, cx| {
            seen[1].fetch_max(seen[0].fetch_add(1, Relaxed) + 1, Relaxed);
            cx.sleep(ms(50)).await;
            seen[0].fetch_sub(1, Relaxed);
            Ok(FIRST)
        });
        let (ends, plan) = Ends::line([port("in"), stage("slow", slow), port("out")]);
        let run = Rig::new(enclose(plan, 1..=3, tasks, Stateless::default()), 2).boot();
        ends.send_numbers(0..20);
        assert_eq!((ends.drain(&run).len(), counts[1].load(Relaxed)), (20, expected));
    }
}

#[test]
fn a_power_cut_at_any_step_leaves_each_transaction_whole_or_undone() {
    for seed in 0..160 {
        let (ends, plan) = Ends::line([port("in"), halve(), unmark(), port("out")]);
        let settings = if seed % 2 == 0 { in_memory() } else { Stateless::default() };
        let first = usize::from(seed % 4 < 2);
        let mut rig = Rig::seeded(enclose(plan, first..=4, 1 + seed as usize % 3, settings), 1 + first, seed);
        rig.plan.components[5].behaviour = None;
        let run = rig.boot();
        rig.disk.crash_after(seed / 2);
        numbered(12, 20 + 40 * seed as usize).iter().for_each(|content| ends.send(content.repeat(2), &[]));
        run.pass(ms(500));
        drop(run);
        rig.disk.cut_power();
        ends.hang_up();
        rig.plan.components[5].behaviour = Some(ends.sink());
        let run = rig.boot();
        ends.drain(&run);
        run.stop();
        let mut numbers = ends.numbers();
        numbers.sort_unstable();
        assert_eq!(numbers, Vec::from_iter((0..numbers.len() / 2).flat_map(|it| [it, it])), "seed {seed}");
        assert!(numbers.len() >= 2 * ends.state().acknowledged, "seed {seed}");
        let events = events(&mut rig);
        let kinds = [Event::Receive, Event::Fork, Event::Drop].map(|kind| tally(&events, kind));
        assert_eq!(kinds, [1, 2, 3].map(|times| times * numbers.len() / 2), "seed {seed}");
    }
}
