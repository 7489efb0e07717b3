//! Keys with `*` in them.

use std::cmp::Reverse;
use std::ops::Range;

/// The text around the stars. Each star takes as few characters as it can, but at least one. A lone star takes any key.
#[derive(PartialEq)]
pub struct Glob(Vec<String>);

/// The parts of a key that the stars took.
pub type Groups = Vec<Range<usize>>;

/// Of several computed keys that match, the one with the lowest rank wins.
pub type Rank = (usize, Reverse<usize>, String);

impl Glob {
    /// Text with no star matches only itself.
    pub fn new(text: &str) -> Glob {
        Glob(text.split('*').map(str::to_owned).collect())
    }

    pub fn is_any(&self) -> bool {
        matches!(&self.0[..], [before, after] if before.is_empty() && after.is_empty())
    }

    pub fn literal(&self) -> Option<&str> {
        (self.0.len() == 1).then(|| &*self.0[0])
    }

    pub fn matches(&self, key: &str) -> Option<Groups> {
        let [first, middle @ .., last] = &self.0[..] else { return (key == self.0[0]).then(Vec::new) };
        if self.is_any() {
            return Some(vec![]);
        }
        let (mut at, end) = (first.len(), first.len() + key.strip_prefix(&**first)?.strip_suffix(&**last)?.len());
        let mut groups = Vec::with_capacity(middle.len() + 1);
        for piece in middle {
            let from = at + key[at..end].chars().next()?.len_utf8();
            let found = from + key[from..end].find(&**piece)?;
            groups.push(at..found);
            at = found + piece.len();
        }
        groups.push(at..end);
        (at < end).then_some(groups)
    }

    /// More stars come first, up to three, and then the longer key.
    pub fn rank(&self) -> Rank {
        let text = self.0.join("*");
        (if self.is_any() { 4 } else { 5 - self.0.len().min(4) }, Reverse(text.len()), text)
    }
}
