//! Several data directories: their roles, their failure, and their coming and going.

use crate::ends::{Ends, backlog, numbered};
use crate::rig::{Rig, ms};
use penstock_storage::sim::Faults;
use penstock_storage::{Roles, VolumeConfig};

const JOURNAL: Roles = Roles { journal: true, content: false, provenance: false };
const REST: Roles = Roles { journal: false, content: true, provenance: true };

fn with(volumes: &[(&str, Roles)]) -> impl FnOnce(Rig) -> Rig {
    |mut rig| {
        rig.config.volumes = volumes.iter().map(|&(path, roles)| VolumeConfig { path: path.into(), roles }).collect();
        rig
    }
}

#[test]
fn each_kind_of_segment_keeps_to_its_volumes_and_spreads_over_them() {
    let (_, rig, run) = backlog(&numbered(400, 3000), with(&[("/a", JOURNAL), ("/b", REST), ("/c", REST)]));
    run.pass(ms(5000));
    let has = |part| !rig.files(part).is_empty();
    assert!(["/a/journal", "/b/content", "/c/content", "/b/provenance", "/c/provenance"].into_iter().all(has));
    assert!(!["/a/content", "/a/provenance", "/b/journal", "/c/journal"].into_iter().any(has));
}

#[test]
fn ingest_carries_on_when_a_content_volume_fails() {
    let (ends, rig, run) = backlog(&[], with(&[("/a", Roles::ALL), ("/b", REST)]));
    rig.disk.set_faults(Faults { only: "/b", write_errors: 1.0, ..Faults::default() });
    numbered(200, 3000).iter().for_each(|content| ends.send(content, &[]));
    ends.await_acknowledged(&run, 199);
    assert_eq!(run.engine.disk_usage().volumes.iter().map(|volume| volume.2).collect::<Vec<_>>(), [false, true]);
}

#[test]
fn a_missing_or_foreign_volume_is_named() {
    let (_, mut rig, run) = backlog(&numbered(5, 1), with(&[("/a", Roles::ALL), ("/b", REST)]));
    run.stop();
    rig = with(&[("/c", Roles::ALL)])(rig);
    rig.boot().stop();
    rig = with(&[("/a", Roles::ALL), ("/b", REST), ("/c", REST)])(rig);
    assert!(rig.try_boot().err().unwrap().contains("/c and /a belong to different nodes"));
    rig = with(&[("/a", Roles::ALL)])(rig);
    assert!(rig.try_boot().err().unwrap().contains("the volume last seen at /b is missing"));
    rig.config.forget = vec!["/b".into()];
    rig.plan.components[1].behaviour = None;
    assert_eq!(rig.boot().queued(0), 5);
}

#[test]
fn a_volume_is_added_and_another_retired_with_its_data_kept() {
    let contents = numbered(100, 3000);
    let (ends, mut rig, run): (Ends, _, _) = backlog(&contents, |rig| rig);
    drop(run);
    rig = with(&[("/a", Roles::default()), ("/b", Roles::ALL)])(rig);
    assert!(rig.inspect(async |host, node| node.retire(&*host, "/a".as_ref()).await.unwrap()) > 0);
    rig.disk.cut_power();
    rig = with(&[("/b", Roles::ALL)])(rig);
    assert!(ends.drain(&rig.boot()).iter().map(|item| &item.content).eq(&contents));
}

#[test]
fn a_volume_that_was_joining_at_a_kill_survives_a_power_cut_in_the_next_start() {
    for (first, second) in (1..16).flat_map(|first| (10..60).step_by(7).map(move |second| (first, second))) {
        let mut rig = Rig::seeded(Ends::line([]).1, 1, first * second);
        for steps in [first, second] {
            drop(rig.launch(steps).inspect(|run| _ = run.pass(ms(500))));
        }
        rig.disk.cut_power();
        rig.boot();
    }
}
