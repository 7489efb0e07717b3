//! Giving back the space of content that nothing needs.

use crate::ends::{Ends, stage};
use crate::rig::{FIRST, Rig, SECOND, ms, processor};
use penstock_engine::{Context, FlowFile};
use std::path::PathBuf;

fn content_bytes(rig: &mut Rig) -> u64 {
    rig.inspect(async |host, _| {
        host.disk().list("/a/content".as_ref()).unwrap().iter().map(|file| file.allocated_bytes).sum()
    })
}

#[test]
fn small_flowfiles_do_not_hold_the_space_of_large_ones() {
    let drop_large =
        processor(async |file: &mut FlowFile, _: &Context| Ok(if file.size() > 999 { SECOND } else { FIRST }));
    let (ends, plan) = Ends::line([stage("drop large", drop_large)]);
    let mut rig = Rig::new(plan, 1).roomy();
    rig.config.archive.bytes = Some(0);
    ends.set_sink(&mut rig, false);
    [0, 10, 300, 200_000].into_iter().cycle().take(40).for_each(|bytes| ends.send(vec![b'x'; bytes], &[]));
    let run = rig.boot();
    ends.await_acknowledged(&run, 40);
    assert_eq!(run.pass(ms(3000)).queued(1), 30);
    run.stop();
    rig.boot().pass(ms(5000));
    // A block for each that is too large for the journal, and one for its segment's header.
    assert!(content_bytes(&mut rig) <= 10 * 2 * 4096);
    ends.set_sink(&mut rig, true);
    assert_eq!(ends.drain(&rig.boot()).iter().map(|item| item.content.len()).sum::<usize>(), 3100);
}

#[test]
fn dropping_a_clone_leaves_the_originals_bytes() {
    let clone = processor(async |file: &mut FlowFile, _: &Context| {
        file.copy(SECOND);
        Ok(FIRST)
    });
    let (ends, plan) = Ends::line([stage("clone", clone)]);
    let mut rig = Rig::new(plan, 1);
    rig.config.archive.bytes = Some(0);
    ends.set_sink(&mut rig, false);
    let content: Vec<u8> = (0..500_000u32).map(|at| (at % 251) as u8).collect();
    ends.send(&content, &[]);
    rig.boot().pass(ms(5000));
    ends.set_sink(&mut rig, true);
    let run = rig.boot();
    assert!(ends.drain(&run)[0].content == content);
    run.pass(ms(3000));
    drop(run);
    assert_eq!(content_bytes(&mut rig), 0);
}

#[test]
fn the_archive_keeps_to_its_size_and_its_age() {
    let (ends, plan) = Ends::line([]);
    let mut rig = Rig::new(plan, 1);
    (rig.config.archive.bytes, rig.config.archive.age) = (Some(500_000), ms(60_000));
    (0..20).for_each(|_| ends.send([0; 100_000], &[]));
    let run = rig.boot();
    run.until(|| ends.state().delivered.len() == 20);
    assert!((300_000..=500_000).contains(&run.pass(ms(3000)).engine.disk_usage().archive_bytes));
    assert_eq!(run.pass(ms(60_000)).engine.disk_usage().archive_bytes, 0);
}

#[test]
fn a_busy_node_writes_over_old_segments_and_keeps_none_for_long() {
    let (ends, plan) = Ends::line([]);
    let mut rig = Rig::new(plan, 1).roomy();
    rig.config.archive.bytes = Some(500_000);
    let run = rig.boot();
    let letters = [&[b'a'; 19][..], b"b"].concat();
    for (count, letter) in (1..).zip(&letters) {
        ends.send([*letter; 100_000], &[]);
        run.until(|| ends.state().delivered.len() == count).pass(ms(100));
    }
    let is_overwritten =
        |path: &PathBuf| rig.disk.read(path)[4096..].iter().skip_while(|it| **it != b'b').any(|it| *it == b'a');
    assert!(rig.files("content").iter().any(is_overwritten));
    assert!(ends.state().delivered.iter().zip(letters).all(|(item, letter)| item.content == [letter; 100_000]));
    run.pass(ms(5000));
    drop(run);
    assert!(content_bytes(&mut rig) <= 500_000 + (128 << 10));
}
