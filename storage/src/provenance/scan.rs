//! Going through all events, in the order in which they are stored.

use super::{Event, IdSet, Reader, Select, Span};
use crate::{Host, Node, Result};
use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;

/// Which events are wanted.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    pub flowfiles: Option<Range<u64>>,
}

/// Visits the events that a node still keeps, by generation, then shard, then time. Damage shows in [`Node::damage`].
pub async fn scan(
    host: Rc<dyn Host>,
    node: Arc<Node>,
    filter: &Filter,
    mut visit: impl FnMut(&Event<'_>),
) -> Result<()> {
    let (reader, mut ids) = (Reader::new(host, node), IdSet::default());
    ids.add(filter.flowfiles.clone().unwrap_or(0..u64::MAX));
    let (select, wanted) = (Select { of: Some(&ids), ..Select::ALL }, |span: &Span| span.flowfiles.meets(&ids));
    for segment in reader.segments().await?.iter().filter(|segment| wanted(segment.span())) {
        for chunk in reader.chunks(segment).await?.iter().filter(|chunk| wanted(&chunk.span)) {
            reader.read(chunk).await?.commits().for_each(|commit| commit.events(&select, &mut visit));
        }
    }
    Ok(())
}
