//! A FlowFile's attributes, packed into text so that a change is an append and a delta is a copy.
//!
//! An entry is a key and a value, and the last entry for a key counts. A key is one byte if it is in
//! [`KNOWN_KEYS`], and otherwise a zero byte, a length and the name. A value is its length plus one and its text, or
//! zero if the attribute was removed. Lengths take six bits a byte, low bits first, with 0x40 set if more follow.
//! Every byte of this framing is ASCII, so the whole is valid UTF-8 and is never validated twice.

use std::collections::BTreeMap;
use std::rc::Rc;

/// An attribute's name, prepared for lookup.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Key<'a> {
    tag: u8,
    name: &'a str,
}

impl<'a> Key<'a> {
    pub const UUID: Key<'static> = Key::new("uuid");
    pub const FILENAME: Key<'static> = Key::new("filename");
    pub const PATH: Key<'static> = Key::new("path");
    pub const MIME_TYPE: Key<'static> = Key::new("mime.type");

    pub const fn new(name: &'a str) -> Key<'a> {
        let mut index = 0;
        while index < KNOWN_KEYS.len() {
            if same(KNOWN_KEYS[index].as_bytes(), name.as_bytes()) {
                return Key { tag: index as u8 + 1, name };
            }
            index += 1;
        }
        Key { tag: 0, name }
    }

    /// Skips the search in `new`, given the tag that it found for the same name.
    pub const fn with_tag(name: &'a str, tag: u8) -> Key<'a> {
        Key { tag, name }
    }

    #[inline]
    pub const fn tag(self) -> u8 {
        self.tag
    }

    #[inline]
    pub const fn name(self) -> &'a str {
        self.name
    }
}

impl<'a> From<&'a str> for Key<'a> {
    fn from(name: &'a str) -> Self {
        Key::new(name)
    }
}

impl<'a> From<&'a String> for Key<'a> {
    fn from(name: &'a String) -> Self {
        Key::new(name)
    }
}

/// The attributes of a stored FlowFile: those that it shares with its siblings, under its own.
#[derive(Clone, Debug, Default)]
pub struct Attributes {
    pub shared: Option<Rc<str>>,
    pub own: String,
}

impl Attributes {
    /// `Some(None)` if the attribute was removed, and `None` if it was never set.
    #[inline]
    pub fn find(&self, key: Key<'_>) -> Option<Option<&str>> {
        find(&self.own, key).or_else(|| find(self.shared.as_deref()?, key))
    }

    /// Every entry, oldest first.
    pub fn entries(&self) -> impl Iterator<Item = (Key<'_>, Option<&str>)> {
        entries(self.shared.as_deref().unwrap_or_default()).chain(entries(&self.own))
    }

    pub(crate) fn apply(&mut self, edits: &str) {
        // A FlowFile that loops rewrites the same keys. Dropping the old entries before growing keeps it bounded.
        if self.own.len() + edits.len() > self.own.capacity().max(COMPACT_ABOVE_BYTES) {
            self.own = compact(entries(&self.own));
            self.own.reserve_exact(self.own.len() / 2 + edits.len());
        } else if self.own.len() + edits.len() > self.own.capacity() {
            // Doubling would leave up to half of the memory outside what the budget counts.
            self.own.reserve_exact(self.own.len() / 4 + edits.len().max(32) + 16);
        }
        self.own.push_str(edits);
    }
}

/// Appends an entry. `None` removes the attribute.
#[inline]
pub fn push(packed: &mut String, key: Key<'_>, value: Option<&str>) {
    let text = value.unwrap_or_default();
    packed.reserve(text.len() + if key.tag == 0 { key.name.len() + 8 } else { 4 });
    packed.push(char::from(key.tag));
    if key.tag == 0 {
        push_length(packed, key.name.len());
        packed.push_str(key.name);
    }
    push_length(packed, text.len() + usize::from(value.is_some()));
    packed.push_str(text);
}

/// The last entry for a key.
#[inline]
pub fn find<'a>(packed: &'a str, key: Key<'_>) -> Option<Option<&'a str>> {
    let (bytes, mut at, mut found) = (packed.as_bytes(), 0, None);
    while let Some(&tag) = bytes.get(at) {
        at += 1;
        let mut matches = tag == key.tag;
        if tag == 0 {
            let length = read_length(bytes, &mut at)?;
            matches = matches && bytes.get(at..at + length) == Some(key.name.as_bytes());
            at += length;
        }
        let length = read_length(bytes, &mut at)?;
        if matches {
            found = Some((at, length));
        }
        at += length.saturating_sub(1);
    }
    found.map(|(at, length)| packed.get(at..at + length.checked_sub(1)?))
}

/// Every entry, oldest first.
#[inline]
pub fn entries(packed: &str) -> impl Iterator<Item = (Key<'_>, Option<&str>)> {
    let mut at = 0;
    std::iter::from_fn(move || {
        let tag = *packed.as_bytes().get(at)?;
        at += 1;
        let mut text = |less: usize| {
            let Some(length) = read_length(packed.as_bytes(), &mut at)?.checked_sub(less) else { return Some(None) };
            at += length;
            packed.get(at - length..at).map(Some)
        };
        let name = if tag == 0 { text(0)?? } else { KNOWN_KEYS.get(usize::from(tag) - 1)? };
        Some((Key { tag, name }, text(1)?))
    })
}

/// Packs the last entry for each key, in the order of their names.
pub fn compact<'a>(entries: impl Iterator<Item = (Key<'a>, Option<&'a str>)>) -> String {
    let mut latest = BTreeMap::new();
    latest.extend(entries.map(|entry| (entry.0.name, entry)));
    let mut packed = String::new();
    latest.into_values().for_each(|(key, value)| push(&mut packed, key, value));
    packed
}

/// Part of the disk format: a name's place here is its tag, so this list never changes.
#[rustfmt::skip]
pub const KNOWN_KEYS: [&str; 48] = [
    "uuid", "filename", "path", "mime.type", "absolute.path", "priority", "record.count",
    "fragment.identifier", "fragment.index", "fragment.count", "fragment.size", "segment.original.filename",
    "text.line.count", "merge.count", "merge.bin.age", "merge.uuid", "merge.reason", "RouteOnAttribute.Route",
    "syslog.priority", "syslog.severity", "syslog.facility", "syslog.version", "syslog.timestamp", "syslog.hostname",
    "syslog.sender", "syslog.body", "syslog.valid", "syslog.protocol", "syslog.port", "syslog.appName",
    "syslog.procid", "syslog.messageid", "tcp.sender", "tcp.port", "udp.sender", "udp.port",
    "restlistener.remote.source.host", "restlistener.request.uri", "restlistener.remote.user.dn",
    "restlistener.remote.issuer.dn", "file.creationTime", "file.lastModifiedTime", "file.lastAccessTime",
    "file.owner", "file.group", "file.permissions", "s2s.host", "s2s.address",
];

const COMPACT_ABOVE_BYTES: usize = 1024;

#[inline]
fn push_length(packed: &mut String, mut length: usize) {
    while length > 0x3f {
        packed.push(char::from(0x40 | (length & 0x3f) as u8));
        length >>= 6;
    }
    packed.push(char::from(length as u8 & 0x3f));
}

#[inline]
fn read_length(bytes: &[u8], at: &mut usize) -> Option<usize> {
    let mut length = 0;
    for shift in [0, 6, 12, 18, 24, 30] {
        let byte = *bytes.get(*at)?;
        *at += 1;
        length |= usize::from(byte & 0x3f) << shift;
        if byte < 0x40 {
            return Some(length);
        }
    }
    None
}

const fn same(a: &[u8], b: &[u8]) -> bool {
    let mut index = 0;
    while a.len() == b.len() && index < a.len() && a[index] == b[index] {
        index += 1;
    }
    a.len() == b.len() && index == a.len()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn behaves_as_a_map_and_stays_bounded() {
        let names = ["filename", "syslog.body", "", "a", "größe", &"k".repeat(70)];
        let mut random = fastrand::Rng::with_seed(1);
        let (mut attributes, mut model) = (Attributes::default(), BTreeMap::new());
        for _ in 0..2000 {
            let name = *random.choice(&names).unwrap();
            let value = (random.u8(..5) > 0).then(|| "é\0".repeat(random.usize(..50)));
            let mut edit = String::new();
            push(&mut edit, Key::new(name), value.as_deref());
            attributes.apply(&edit);
            model.insert(name, value);
            for name in names {
                assert_eq!(attributes.find(Key::new(name)), model.get(name).map(Option::as_deref));
            }
            assert!(attributes.own.len() < 4096);
        }
    }

    #[test]
    fn own_entries_hide_shared_ones() {
        let mut shared = String::new();
        push(&mut shared, Key::PATH, Some("a"));
        push(&mut shared, Key::FILENAME, Some("b"));
        let mut attributes = Attributes { shared: Some(shared.into()), own: String::new() };
        push(&mut attributes.own, Key::PATH, None);
        assert_eq!(attributes.find(Key::PATH), Some(None));
        assert_eq!(attributes.find(Key::FILENAME), Some(Some("b")));
        assert_eq!(attributes.find(Key::MIME_TYPE), None);
    }
}
