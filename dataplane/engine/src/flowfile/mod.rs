//! A FlowFile in a component's hands: the record as last committed, and the edits on top of it.

mod agreement;
mod family;
mod scope;
mod uuid;

pub(crate) use agreement::agreed_attributes;
pub(crate) use family::Family;
pub use scope::expression_tag;
pub use uuid::Uuids;

use crate::{Content, Context, Event, Key};
use penstock_storage::Record;
use penstock_storage::attributes::{self, Attributes};
use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::rc::Rc;
use std::time::Duration;

/// The most that one FlowFile's attribute names and values may come to.
pub const MAX_ATTRIBUTE_BYTES: usize = 16 << 20;

/// The `path` of a FlowFile that has not been given one.
pub const DEFAULT_PATH: &str = "./";

/// Edits take effect when its session commits. `uuid`, `filename` and `path` have NiFi's defaults until they are set.
pub struct FlowFile {
    pub(crate) cx: Context,
    pub(crate) record: Rc<Record>,
    pub(crate) source: Source,
    /// Packed attributes.
    pub(crate) edits: String,
    pub(crate) content: Option<Content>,
    pub(crate) family: Option<Box<Family>>,
    pub(crate) is_penalized: bool,
    uuid: OnceCell<Box<str>>,
}

#[derive(Clone, Copy)]
pub(crate) enum Source {
    /// By its place among those that its session has taken.
    Taken {
        place: u32,
        waited_ms: u32,
        is_placed: bool,
    },
    New {
        parent: Option<std::num::NonZeroU64>,
        is_clone: bool,
    },
}

/// Where received FlowFiles come from. Its attributes are stored once for all of them.
#[derive(Clone)]
pub struct Origin {
    pub(crate) transit_uri: Rc<str>,
    pub(crate) shared: Option<Rc<str>>,
}

impl Origin {
    pub fn new(transit_uri: &str) -> Origin {
        Origin { transit_uri: transit_uri.into(), shared: None }
    }

    pub fn with<'k>(mut self, key: impl Into<Key<'k>>, value: &str) -> Origin {
        let mut packed = self.shared.as_deref().unwrap_or_default().to_owned();
        attributes::push(&mut packed, key.into(), Some(value));
        self.shared = Some(packed.into());
        self
    }
}

impl FlowFile {
    #[inline]
    pub fn get<'k>(&self, key: impl Into<Key<'k>>) -> Option<&str> {
        let key = key.into();
        match attributes::find(&self.edits, key).or_else(|| self.record.attributes.find(key)) {
            Some(value) => value,
            None if key.tag() == Key::UUID.tag() || key.tag() == Key::FILENAME.tag() => Some(self.uuid()),
            None => (key.tag() == Key::PATH.tag()).then_some(DEFAULT_PATH),
        }
    }

    /// As in NiFi, `uuid` cannot be changed.
    #[inline]
    pub fn set<'k>(&mut self, key: impl Into<Key<'k>>, value: impl AsRef<str>) -> &mut FlowFile {
        self.edit(key.into(), Some(value.as_ref()))
    }

    #[inline]
    pub fn set_number<'k>(&mut self, key: impl Into<Key<'k>>, value: impl itoa::Integer) -> &mut FlowFile {
        self.set(key, itoa::Buffer::new().format(value))
    }

    pub fn remove<'k>(&mut self, key: impl Into<Key<'k>>) -> &mut FlowFile {
        self.edit(key.into(), None)
    }

    /// Makes room for that many bytes of attributes, to spare growing it for each.
    #[inline]
    pub fn reserve(&mut self, bytes: usize) {
        self.edits.reserve(bytes);
    }

    /// All of them, by name. To look one up, [`FlowFile::get`] is much faster.
    pub fn attributes(&self) -> BTreeMap<&str, &str> {
        with_defaults(self.uuid(), self.entries())
    }

    #[inline]
    pub fn content(&self) -> &Content {
        self.content.as_ref().unwrap_or(&self.record.content)
    }

    pub fn set_content(&mut self, content: Content) -> &mut FlowFile {
        self.content = Some(content);
        self
    }

    #[inline]
    pub fn size(&self) -> u64 {
        self.content().size()
    }

    /// Unique on this node. The uuid is made from it.
    pub fn id(&self) -> u64 {
        self.record.id
    }

    pub fn uuid(&self) -> &str {
        self.uuid.get_or_init(|| self.cx.station().shard.uuids.format(self.id()).into())
    }

    /// Whether it was made before this start of the node, so that a crash may have cut its delivery short.
    pub fn is_recovered(&self) -> bool {
        self.cx.station().shard.store.is_recovered(self.id())
    }

    /// Milliseconds since 1970.
    pub fn entered_wall_ms(&self) -> i64 {
        self.record.entered_wall_ms
    }

    pub fn lineage_wall_ms(&self) -> i64 {
        self.record.lineage_wall_ms
    }

    pub fn queued_wall_ms(&self) -> i64 {
        self.record.queued_wall_ms
    }

    /// Set if [`Context::send_home`] brought it here, to the time that was given.
    pub fn waited(&self) -> Option<Duration> {
        match self.source {
            Source::Taken { waited_ms, is_placed: true, .. } => Some(Duration::from_millis(waited_ms.into())),
            _ => None,
        }
    }

    /// The next component does not get it for this one's Penalty Duration.
    pub fn penalize(&mut self) -> &mut FlowFile {
        self.is_penalized = true;
        self
    }

    /// Records a provenance event that the engine cannot see, such as a SEND or a FETCH with its transit URI.
    pub fn report(&mut self, event: Event, detail: impl Into<String>) -> &mut FlowFile {
        self.family.get_or_insert_default().events.push((event, detail.into()));
        self
    }

    /// Forgets the edits, copies and children made since it was taken or created.
    pub fn undo(&mut self) {
        self.edits.clear();
        (self.content, self.family, self.is_penalized) = (None, None, false);
    }

    #[inline]
    pub(crate) fn new(cx: Context, record: Rc<Record>, source: Source) -> FlowFile {
        let (edits, uuid) = (String::new(), OnceCell::new());
        FlowFile { cx, record, source, edits, content: None, family: None, is_penalized: false, uuid }
    }

    /// One that no commit has seen yet.
    #[inline]
    pub(crate) fn born(
        cx: &Context,
        shared: Option<Rc<str>>,
        content: Content,
        wall_ms: i64,
        source: Source,
    ) -> FlowFile {
        let record = Record {
            id: cx.station().shard.store.new_id(),
            entered_wall_ms: wall_ms,
            lineage_wall_ms: wall_ms,
            queued_wall_ms: wall_ms,
            attributes: Attributes { shared, own: String::new() },
            content,
            ..Record::default()
        };
        FlowFile::new(cx.clone(), Rc::new(record), source)
    }

    /// A new one's record, with its edits in it.
    #[inline]
    pub(crate) fn into_record(mut self) -> Rc<Record> {
        let record = Rc::make_mut(&mut self.record);
        if record.attributes.own.is_empty() {
            record.attributes.own = self.edits;
        } else {
            record.attributes.own.push_str(&self.edits);
        }
        self.content.into_iter().for_each(|content| record.content = content);
        self.record
    }

    /// Every entry that was set, oldest first.
    pub(crate) fn entries(&self) -> impl Iterator<Item = (Key<'_>, Option<&str>)> {
        self.record.attributes.entries().chain(attributes::entries(&self.edits))
    }

    #[inline]
    pub(crate) fn exceeds_attribute_limit(&self) -> bool {
        let stored = &self.record.attributes;
        let at_most = stored.shared.as_ref().map_or(0, |shared| shared.len()) + stored.own.len() + self.edits.len();
        at_most > MAX_ATTRIBUTE_BYTES && attributes::compact(self.entries()).len() > MAX_ATTRIBUTE_BYTES
    }

    #[inline]
    fn edit(&mut self, key: Key<'_>, value: Option<&str>) -> &mut FlowFile {
        if key.tag() != Key::UUID.tag() {
            attributes::push(&mut self.edits, key, value);
        }
        self
    }
}

/// A FlowFile's attributes, from its uuid and the settings and removals in the order in which they were made.
pub fn with_defaults<'a>(
    uuid: &'a str,
    entries: impl Iterator<Item = (Key<'a>, Option<&'a str>)>,
) -> BTreeMap<&'a str, &'a str> {
    let mut all = BTreeMap::from([("uuid", uuid), ("filename", uuid), ("path", DEFAULT_PATH)]);
    for (key, value) in entries {
        match value {
            Some(value) => all.insert(key.name(), value),
            None => all.remove(key.name()),
        };
    }
    all
}
