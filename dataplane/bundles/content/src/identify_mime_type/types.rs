//! Media types, how each is recognised, and the choice among them.

use super::text;
use penstock_api::Pattern;
use std::cmp::Reverse;
use std::ops::RangeInclusive;

#[derive(Default)]
pub struct Type {
    pub name: String,
    pub parent: Option<String>,
    /// With their dots. The first is the usual one.
    pub extensions: Vec<String>,
    /// For whole filenames.
    pub patterns: Vec<Pattern>,
    /// Each with its priority.
    pub magic: Vec<(u32, Match)>,
    /// Local names of root elements, each with its namespace if that matters.
    pub roots: Vec<(String, String)>,
}

pub struct Match {
    /// Where it may begin.
    pub offsets: RangeInclusive<usize>,
    pub test: Test,
    /// If there are any, one of these must match too.
    pub further: Vec<Match>,
}

pub enum Test {
    Bytes(Vec<u8>),
    /// Bytes, and the bits of each that count.
    Masked(Vec<u8>, Vec<u8>),
    IgnoringCase(Vec<u8>),
    /// For bytes read as ISO-8859-1.
    Pattern(Pattern),
}

#[derive(Default)]
pub struct Types {
    /// Earlier ones win ties.
    all: Vec<Type>,
    /// The places of a type and of its magic, by falling priority.
    order: Vec<(usize, usize)>,
}

const BINARY: &str = "application/octet-stream";
const TEXT: &str = "text/plain";
const XML: &str = "application/xml";

impl Types {
    pub fn new(all: Vec<Type>) -> Types {
        let mut order: Vec<_> = all
            .iter()
            .enumerate()
            .flat_map(|(place, of)| (0..of.magic.len()).map(move |magic| (place, magic)))
            .collect();
        order.sort_by_key(|(place, magic)| Reverse(all[*place].magic[*magic].0));
        Types { all, order }
    }

    pub fn identify(&self, head: &[u8], filename: Option<&str>) -> &str {
        let found = self.by_content(head);
        filename.and_then(|name| self.by_name(name)).filter(|named| self.is_kind_of(named, found)).unwrap_or(found)
    }

    pub fn extension(&self, name: &str) -> &str {
        self.all.iter().filter(|of| of.name == name).find_map(|of| of.extensions.first()).map_or("", |first| first)
    }

    fn by_content(&self, head: &[u8]) -> &str {
        let found = self.order.iter().find(|(place, magic)| self.all[*place].magic[*magic].1.is_in(head));
        match found.map(|(place, _)| &*self.all[*place].name) {
            Some(name @ (XML | "text/html")) => self.by_root(head).unwrap_or(name),
            Some(name) => name,
            None if text::is_text(head) => TEXT,
            None => BINARY,
        }
    }

    fn by_root(&self, head: &[u8]) -> Option<&str> {
        let (name, attributes) = text::xml_root(head)?;
        let fits =
            |(root, namespace): &(String, String)| (root.is_empty() || *root == name) && attributes.contains(namespace);
        self.all.iter().find(|of| of.roots.iter().any(fits)).map(|of| &*of.name)
    }

    fn by_name(&self, filename: &str) -> Option<&str> {
        let name = filename.rsplit(['/', '\\']).next().unwrap_or(filename);
        let is_end = |extension: &&String| {
            name.len()
                .checked_sub(extension.len())
                .and_then(|at| name.get(at..))
                .is_some_and(|end| end.eq_ignore_ascii_case(extension))
        };
        let longest = |of: &Type| of.extensions.iter().filter(is_end).map(String::len).max();
        let by_extension =
            self.all.iter().filter_map(|of| Some((longest(of)?, of))).min_by_key(|(length, _)| Reverse(*length));
        let by_pattern =
            || self.all.iter().find(|of| of.patterns.iter().any(|pattern| pattern.matches(name).unwrap_or(false)));
        by_extension.map(|(_, of)| of).or_else(by_pattern).map(|of| &*of.name)
    }

    fn is_kind_of(&self, name: &str, ancestor: &str) -> bool {
        /// A configuration may have a circle.
        const MAX_DEPTH: usize = 16;
        std::iter::successors(Some(name), |name| self.parent(name)).take(MAX_DEPTH).any(|name| name == ancestor)
    }

    fn parent(&self, name: &str) -> Option<&str> {
        let stated = self.all.iter().filter(|of| of.name == name).find_map(|of| of.parent.as_deref());
        stated.or(match name {
            BINARY => None,
            _ if name.ends_with("+xml") => Some(XML),
            _ if name.ends_with("+zip") => Some("application/zip"),
            _ if name.starts_with("text/") && name != TEXT => Some(TEXT),
            _ => Some(BINARY),
        })
    }
}

impl Match {
    fn is_in(&self, head: &[u8]) -> bool {
        /// How far a pattern may reach.
        const PATTERN_BYTES: usize = 8 << 10;
        let (first, last) = (*self.offsets.start(), *self.offsets.end());
        let window = |width: usize| head.get(first..last.saturating_add(width).min(head.len())).unwrap_or_default();
        let is_found = match &self.test {
            Test::Bytes(bytes) if first == last => window(bytes.len()) == bytes,
            Test::Bytes(bytes) => memchr::memmem::find(window(bytes.len()), bytes).is_some(),
            Test::IgnoringCase(bytes) => {
                window(bytes.len()).windows(bytes.len()).any(|seen| seen.eq_ignore_ascii_case(bytes))
            }
            Test::Masked(bytes, mask) => window(bytes.len()).windows(bytes.len()).any(|seen| {
                seen.iter()
                    .zip(bytes)
                    .zip(mask.iter().chain([0xff].iter().cycle()))
                    .all(|((a, b), mask)| (a ^ b) & mask == 0)
            }),
            Test::Pattern(pattern) => {
                let text: String = window(PATTERN_BYTES).iter().copied().map(char::from).collect();
                let found = pattern.find(&text).ok().flatten();
                found.is_some_and(|found| first + text[..found.start].chars().count() <= last)
            }
        };
        is_found && (self.further.is_empty() || self.further.iter().any(|further| further.is_in(head)))
    }
}
