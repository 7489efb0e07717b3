//! Reading events back, from provenance segments and from journal segments alike.

use super::archiver;
use super::event::{self, Event, EventId};
use crate::content::Shelf;
use crate::disk::{self, BLOCK_BYTES, Buffer};
use crate::error::Doing;
use crate::format::entry::{Commit, Events};
use crate::format::frame::{self, Frame};
use crate::format::header;
use crate::format::name::{Name, SegmentName};
use crate::{Host, Node, Result};
use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;

/// Which events are wanted. Compressed chunks that cannot hold any are skipped.
#[derive(Clone, Debug)]
pub struct Filter {
    pub flowfiles: RangeInclusive<u64>,
    pub wall_ms: RangeInclusive<i64>,
}

impl Default for Filter {
    fn default() -> Self {
        Filter { flowfiles: 0..=u64::MAX, wall_ms: i64::MIN..=i64::MAX }
    }
}

/// Visits the events that a node still keeps, by generation, then shard, then time. Damage shows in [`Node::damage`].
pub async fn scan(
    host: Rc<dyn Host>,
    node: Arc<Node>,
    filter: &Filter,
    mut visit: impl FnMut(&Event<'_>),
) -> Result<()> {
    let shelf = Shelf::new(host.clone(), node.clone());
    let mut wanted = |event: &Event<'_>| {
        if filter.flowfiles.contains(&event.flowfile) && filter.wall_ms.contains(&event.wall_ms) {
            visit(event);
        }
    };
    for (name, (path, is_compressed)) in sources(&*host, &node)? {
        let bytes = match disk::read_file(host.disk(), &path).await {
            Err(error) if error.kind() == Some(ErrorKind::NotFound) => continue,
            other => other?,
        };
        header::check(&bytes, &path)?;
        let mut derive = |frame: Frame, bytes: &[u8]| {
            let id = EventId { generation: name.generation, shard: name.shard, sequence: frame.sequence, index: 0 };
            frame
                .open::<Commit>(bytes)
                .and_then(|commit| event::derive(commit, id, &filter.flowfiles, &shelf, &mut wanted));
        };
        if !is_compressed {
            frame::scan_journal(&bytes, name.salt(node.id())).0.into_iter().for_each(|frame| derive(frame, &bytes));
            continue;
        }
        let (mut chunks, mut end) = (0, BLOCK_BYTES);
        for chunk in frame::scan(&bytes, BLOCK_BYTES, archiver::salt(node.id(), name)) {
            chunks += 1;
            end = if chunk.sequence == chunks { chunk.span().end } else { end };
            let Some(events) = chunk.open::<Events>(&bytes) else { continue };
            if overlaps(&filter.flowfiles, events.ids.0.into(), events.ids.1.into())
                && overlaps(&filter.wall_ms, events.wall_ms.0.into(), events.wall_ms.1.into())
            {
                let mut plain = Buffer::new();
                // LZ4 cannot expand further than this.
                plain.resize((events.length.to_native() as usize).min(255 * events.lz4.len()), 0);
                if lz4_flex::block::decompress_into(&events.lz4, &mut plain).is_ok() {
                    frame::scan(&plain, 0, name.salt(node.id())).for_each(|frame| derive(frame, &plain));
                }
            }
        }
        if end.next_multiple_of(BLOCK_BYTES) != bytes.len() || chunks == 0 || bytes[end..].iter().any(|byte| *byte != 0)
        {
            node.report_damage(format!("{} is damaged: some provenance events are lost", path.display()));
        }
    }
    Ok(())
}

/// For each journal segment, the file that has its events, and whether that is a provenance segment.
fn sources(host: &dyn Host, node: &Node) -> Result<BTreeMap<SegmentName, (PathBuf, bool)>> {
    let mut sources = BTreeMap::new();
    // Provenance comes last, so that it replaces a journal segment that waits to be recycled.
    for directory in &Name::DIRECTORIES[..2] {
        for directory in node.volumes.iter().map(|volume| volume.path.join(directory)) {
            for entry in host.disk().list(&directory).doing("list", &directory)? {
                match Name::parse(&entry.name) {
                    Some(Name::Journal(name)) => sources.insert(name, (directory.join(entry.name), false)),
                    Some(Name::Provenance { of, .. }) => sources.insert(of, (directory.join(entry.name), true)),
                    _ => None,
                };
            }
        }
    }
    Ok(sources)
}

fn overlaps<T: PartialOrd>(wanted: &RangeInclusive<T>, first: T, last: T) -> bool {
    *wanted.start() <= last && first <= *wanted.end()
}
