//! Files that are damaged, or that go while they are read.

use crate::mill::{Mill, ask, bytes, everything, follow};
use crate::rig::{Rig, ms};
use penstock_provenance::{Cursor, Error, Kind, Queries};
use penstock_storage::provenance::{Reader, Select};
use std::rc::Rc;

#[test]
fn a_flipped_bit_costs_at_most_its_chunk_and_what_it_costs_is_reported() {
    let (_mill, mut rig, run) = Mill::worked(1);
    let all: Vec<_> = everything(run.pass(ms(5000))).into_iter().map(|details| details.event).collect();
    run.stop();
    let path = rig.files(".events").remove(0);
    let (sound, mut losses) = (rig.disk.read(&path), 0);
    let end = sound.iter().rposition(|byte| *byte != 0).unwrap();
    // The outline, the chunks, the index and the filter.
    for offset in [40, 100].into_iter().chain((4096..end).step_by(701)).chain([end]) {
        rig.flip_bit(&path, offset);
        let (found, damage) = rig.inspect(async |host, node| {
            (follow(&Queries::new(host, node.clone()), &mut Cursor::default(), 5000).await, node.damage())
        });
        assert!(found.iter().all(|details| all.contains(&details.event)) && found.len() > all.len() * 3 / 4);
        assert!(found.len() == all.len() || damage.len() == 1, "at {offset}: {damage:?}");
        assert!(found.len() == all.len() || (4096..end).contains(&offset), "a damaged index loses nothing");
        losses += usize::from(found.len() < all.len());
        rig.disk.tamper(&path, Some(sound.clone()));
    }
    assert!(losses > 0);
}

#[test]
fn damaged_content_is_never_given_out() {
    let (_mill, rig, run) = Mill::worked(1);
    let received = everything(&run).into_iter().filter(|details| details.event.kind == Kind::Receive);
    let content = received.filter_map(|details| details.after.content).find(|it| it.place.is_some()).unwrap();
    let place = content.place.unwrap();
    rig.flip_bit(&rig.files(&format!("{:08}.content", place.segment % (1 << 36)))[0], place.offset as usize + 3);
    assert!(matches!(ask(&run, async move |queries| bytes(queries, content).await), Err(Error::NoContent)));
}

/// A reader lists the chunks, and reads them only after their files have been compressed and written over, or deleted.
#[test]
fn a_slow_reader_follows_a_chunk_to_its_new_file_and_takes_no_deletion_for_damage() {
    for is_kept in [true, false] {
        let mill = Mill::new();
        let mut rig = Rig::new(mill.plan.clone(), 1);
        rig.config.provenance.age = ms(if is_kept { 1 << 30 } else { 2000 });
        let run = rig.boot();
        mill.feed(0..30, 1);
        mill.ends.await_acknowledged(&run, 30);
        let reader = || Rc::new(Reader::new(run.machine.host(), run.engine.node().clone()));
        let lister = reader();
        let listing = async move {
            let mut chapters = vec![];
            for segment in lister.segments().await.unwrap() {
                chapters.extend(lister.chunks(&segment).await.unwrap().iter().cloned());
            }
            Rc::new(chapters)
        };
        let chapters = run.machine.run(listing).unwrap();
        let read = || {
            let (reader, chapters) = (reader(), chapters.clone());
            let reading = async move {
                let mut ids = vec![];
                for chapter in chapters.iter() {
                    let page = reader.read(chapter).await.unwrap();
                    page.commits().for_each(|commit| commit.events(&Select::ALL, |event| ids.push(event.id)));
                }
                ids
            };
            run.machine.run(reading).unwrap()
        };
        let (at_once, journals) = (read(), rig.files(".journal"));
        for round in 1..6 {
            mill.feed(round * 30..round * 30 + 30, 1);
            mill.ends.drain(run.pass(ms(2000)));
        }
        assert!(!at_once.is_empty() && journals.iter().filter(|path| rig.files(".journal").contains(path)).count() < 3);
        assert_eq!(read(), if is_kept { at_once } else { vec![] });
        assert_eq!(run.engine.node().damage(), [""; 0]);
    }
}
