//! The copies and children of a FlowFile, which leave when it does. Many children spill to disk as they are made.

use super::{FlowFile, Source};
use crate::{Content, Event, Key, Relationship, Result};
use penstock_storage::attributes;
use penstock_storage::{Block, Record, Route};
use std::num::NonZeroU64;
use std::ops::Range;
use std::rc::Rc;

#[derive(Default)]
pub(crate) struct Family {
    pub events: Vec<(Event, String)>,
    /// Copies and children, in the order in which they were made.
    pub members: Vec<(Relationship, FlowFile)>,
    /// Packed attributes for all children.
    pub overlay: String,
    pub spilled: Vec<Spilled>,
    /// The attributes that children inherit, and how long the parent's edits were when they were gathered.
    inheritance: Option<(Rc<str>, usize)>,
    weight: usize,
}

pub(crate) struct Spilled {
    pub relationship: Relationship,
    pub route: Rc<Route>,
    pub ids: Vec<Range<u64>>,
    pub content_bytes: u64,
    /// `None` if the route drops them.
    pub block: Option<Block>,
}

impl FlowFile {
    /// Sends a copy of this FlowFile, as it is now, to a relationship.
    pub fn copy(&mut self, to: Relationship) -> &mut FlowFile {
        let copy = self.descendant(self.content().clone(), true);
        &mut self.family.get_or_insert_default().members.push_mut((to, copy)).1
    }

    /// Sends a new FlowFile with this one's attributes to a relationship.
    #[inline]
    pub async fn child(&mut self, to: Relationship, content: Content) -> Result<&mut FlowFile> {
        let (shard, weight) = (&self.cx.station().shard, self.family.as_ref().map_or(0, |family| family.weight));
        match shard.chamber {
            _ if weight <= 4 * shard.limits.block_bytes => {}
            Some(_) => shard.store.check_draft_size(weight)?,
            None => Box::pin(self.spill()).await?,
        }
        let child = self.descendant(content, false);
        let family = self.family.get_or_insert_default();
        // The newest child has yet to get its attributes, so each is weighed when the next comes.
        family.weight += family.members.last().map_or(0, |(_, last)| last.record.weight() + last.edits.len());
        Ok(&mut family.members.push_mut((to, child)).1)
    }

    /// Sets an attribute on all of this FlowFile's children, which is stored once.
    pub fn set_on_children<'k>(&mut self, key: impl Into<Key<'k>>, value: impl AsRef<str>) -> &mut FlowFile {
        attributes::push(&mut self.family.get_or_insert_default().overlay, key.into(), Some(value.as_ref()));
        self
    }

    #[inline]
    pub(crate) fn descendant(&mut self, content: Content, is_clone: bool) -> FlowFile {
        let source = Source::New { parent: NonZeroU64::new(self.id()), is_clone };
        let shared = self.inheritance();
        let mut file = FlowFile::born(&self.cx, Some(shared), content, self.record.queued_wall_ms, source);
        Rc::make_mut(&mut file.record).lineage_wall_ms = self.record.lineage_wall_ms;
        file
    }

    #[inline]
    fn inheritance(&mut self) -> Rc<str> {
        match self.family.as_ref().and_then(|family| family.inheritance.as_ref()) {
            Some((packed, edits)) if *edits == self.edits.len() => packed.clone(),
            _ => {
                // A default filename is this FlowFile's uuid, and not the heir's own.
                let filename = (Key::FILENAME, self.get(Key::FILENAME));
                let packed: Rc<str> = attributes::compact(self.entries().chain([filename])).into();
                self.family.get_or_insert_default().inheritance = Some((packed.clone(), self.edits.len()));
                packed
            }
        }
    }

    /// Writes the plain children so far as swap blocks, which only the commit makes part of a queue.
    async fn spill(&mut self) -> Result<()> {
        let (station, family) = (self.cx.station(), self.family.get_or_insert_default());
        let is_plain = |(_, file): &mut (_, FlowFile)| {
            file.family.is_none() && matches!(file.source, Source::New { is_clone: false, .. })
        };
        let mut children: Vec<_> =
            family.members.extract_if(.., is_plain).map(|(to, file)| (to, file.into_record())).collect();
        children.sort_by_key(|child| child.0);
        family.weight = 0;
        let (shard, wall_ms) = (&station.shard, self.cx.wall_ms());
        let uptime_ms = shard.uptime_ms(shard.host.now());
        while let Some(&(relationship, _)) = children.last() {
            let first = children.partition_point(|child| child.0 < relationship);
            let mut records: Vec<Rc<Record>> = children.drain(first..).map(|child| child.1).collect();
            for (index, route) in station.routes(relationship).iter().enumerate() {
                let mut ids: Vec<Range<u64>> = vec![];
                for record in records.iter_mut().map(Rc::make_mut) {
                    record.id = if index == 0 { record.id } else { shard.store.new_id() };
                    (record.entered_wall_ms, record.queued_wall_ms, record.entered_uptime_ms) =
                        (wall_ms, wall_ms, uptime_ms);
                    match ids.last_mut() {
                        Some(run) if run.end == record.id => run.end += 1,
                        _ => ids.push(record.id..record.id + 1),
                    }
                }
                let content_bytes = records.iter().map(|record| record.content.size()).sum();
                let block = if route.queue.is_some() { Some(shard.store.write_block(&records).await?) } else { None };
                family.spilled.push(Spilled { relationship, route: route.clone(), ids, content_bytes, block });
            }
        }
        self.cx.breathe().await;
        Ok(())
    }
}
