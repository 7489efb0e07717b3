//! Which files are followed, and what is kept of them in the component's state. It blocks, so it runs off the shard.

use super::framing::Framing;
use super::mark::Source;
use super::rolling::RollingPattern;
use super::tail::{Cursor, Marks, Step, Tail};
use crate::{details, listing};
use penstock_api::{Choice, Pattern, Result};
use std::collections::{BTreeMap, VecDeque};
use std::io;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::Duration;

pub struct Rules {
    pub files: Files,
    pub framing: Framing,
    pub rolling: Option<RollingPattern>,
    pub start: Start,
    pub linger: Duration,
    pub waits_at_nul: bool,
}

pub enum Files {
    One(PathBuf),
    Many { root: PathBuf, pattern: Pattern, recurses: bool, max_age: Duration },
}

#[derive(Choice, Clone, Copy, PartialEq)]
pub enum Start {
    /// At the oldest rotated file.
    #[choice("Beginning of Time")]
    Oldest,
    /// At the start of the file.
    #[choice("Beginning of File")]
    Beginning,
    /// At its end.
    #[choice("Current Time")]
    End,
}

pub struct Piece {
    /// The path that is followed.
    pub path: PathBuf,
    /// Where the bytes lie, if the file has been rotated.
    pub rotated: Option<PathBuf>,
    pub offset: u64,
    pub bytes: Vec<u8>,
}

/// What goes into one commit.
#[derive(Default)]
pub struct Harvest {
    pub pieces: Vec<Piece>,
    pub changes: BTreeMap<String, Option<Vec<u8>>>,
    pub warnings: Vec<String>,
    pub has_looked: bool,
}

pub struct Tracker {
    rules: Rules,
    tails: BTreeMap<PathBuf, Tail>,
    marks: Marks,
    /// Whether the start position has been applied to these files.
    has_started: bool,
    is_lookup_due: bool,
    /// The files that may have more in this run.
    turns: VecDeque<PathBuf>,
}

const STARTED: &str = "started";
const TAIL: &str = "tail ";
pub const LEFT: &str = "left ";

impl Tracker {
    pub fn restore(rules: Rules, state: &BTreeMap<Rc<str>, Rc<[u8]>>) -> Result<Tracker> {
        let (mut tails, mut marks) = (BTreeMap::new(), Marks::default());
        for (key, value) in state {
            if let Some(path) = key.strip_prefix(TAIL) {
                let cursor: Cursor = serde_json::from_slice(value)?;
                marks.hold(None, cursor.mark.map(|mark| mark.identity));
                tails.insert(path.into(), Tail::new(cursor));
            } else if key.starts_with(LEFT) {
                marks.restore(serde_json::from_slice(value)?);
            }
        }
        let has_started = state.get(STARTED).is_some_and(|files| **files == *rules.files.describe().as_bytes());
        tails.values_mut().for_each(|tail: &mut Tail| tail.set_followed(has_started));
        Ok(Tracker { rules, tails, marks, has_started, is_lookup_due: true, turns: VecDeque::new() })
    }

    pub fn begin_run(&mut self, is_lookup_due: bool) {
        self.is_lookup_due = is_lookup_due;
        self.turns.clear();
        for (path, tail) in self.tails.iter_mut().filter(|(_, tail)| tail.is_followed) {
            tail.begin_run(&self.rules);
            self.turns.push_back(path.clone());
        }
    }

    pub fn is_run_over(&self) -> bool {
        self.turns.is_empty() && !self.is_lookup_due
    }

    /// Files take turns, until each has had what was there when the run began. Those that are known go before the
    /// lookup, so that one that has gone is read to its end.
    pub fn harvest(&mut self) -> Harvest {
        let (mut harvest, mut bytes) = (Harvest::default(), 0);
        while bytes < self.rules.framing.piece_bytes() {
            let Some(path) = self.turns.pop_front() else {
                if !std::mem::take(&mut self.is_lookup_due) {
                    break;
                }
                self.look_up(&mut harvest).unwrap_or_else(|error| harvest.warnings.push(error.to_string()));
                continue;
            };
            let tail = self.tails.get_mut(&path).expect("it has a turn");
            let (before, pieces) = (tail.cursor, harvest.pieces.len());
            match tail.step(&path, &self.rules, &mut self.marks, &mut harvest) {
                Ok(Step::More) => self.turns.push_back(path.clone()),
                Ok(Step::Done) => {}
                Err(error) => harvest.warnings.push(format!("cannot follow {}: {error}", path.display())),
            }
            bytes += harvest.pieces[pieces..].iter().map(|piece| piece.bytes.len()).sum::<usize>();
            if tail.cursor != before {
                harvest.keep(tail_key(&path), Some(&tail.cursor));
            }
        }
        harvest
    }

    fn look_up(&mut self, harvest: &mut Harvest) -> io::Result<()> {
        let found = self.rules.files.find()?;
        for (path, mut tail) in self.tails.extract_if(.., |path, _| !found.contains_key(path)) {
            tail.leave(&mut self.marks, harvest);
            harvest.keep(tail_key(&path), None::<&Cursor>);
        }
        for (path, is_fresh) in found {
            if !self.tails.contains_key(&path) {
                let cursor = self.first_cursor(&path);
                self.marks.hold(None, cursor.mark.map(|mark| mark.identity));
                harvest.keep(tail_key(&path), Some(&cursor));
                self.tails.insert(path.clone(), Tail::new(cursor));
            }
            let tail = self.tails.get_mut(&path).expect("just added");
            if is_fresh && !tail.is_followed {
                tail.begin_run(&self.rules);
                self.turns.push_back(path);
            }
            tail.set_followed(is_fresh);
        }
        if !std::mem::replace(&mut self.has_started, true) {
            harvest.changes.insert(STARTED.into(), Some(self.rules.files.describe().into()));
        }
        harvest.has_looked = true;
        Ok(())
    }

    fn first_cursor(&self, path: &Path) -> Cursor {
        let start =
            if self.has_started && self.rules.start == Start::End { Start::Beginning } else { self.rules.start };
        let newest =
            self.rules.rolling.as_ref().filter(|_| start != Start::Oldest).and_then(|rolling| rolling.find(path).pop());
        let floor_ns = newest.map_or(i64::MIN, |newest| newest.modified_ns.saturating_add(1));
        let at_end = || Source::open(path).and_then(|source| source.mark(source.file.metadata()?.len())).ok();
        Cursor { mark: (start == Start::End).then(at_end).flatten(), floor_ns }
    }
}

impl Files {
    /// Each with whether it is to be followed now.
    fn find(&self) -> io::Result<BTreeMap<PathBuf, bool>> {
        let (root, pattern, recurses, max_age) = match self {
            Files::One(path) => return Ok([(path.clone(), true)].into()),
            Files::Many { root, pattern, recurses, max_age } => (root, pattern, recurses, max_age),
        };
        let (mut found, oldest_ms) = (BTreeMap::new(), details::now_ms().saturating_sub(max_age.as_millis() as i64));
        let is_wanted = |path: &Path| {
            path.strip_prefix(root)
                .is_ok_and(|below| below.to_str().is_some_and(|below| listing::matches(pattern, below)))
        };
        listing::walk(root, *recurses, is_wanted, |path, metadata| {
            found.insert(path, details::modified_ms(&metadata) > oldest_ms);
            ControlFlow::Continue(())
        })?;
        Ok(found)
    }

    fn describe(&self) -> String {
        match self {
            Files::One(path) => path.display().to_string(),
            Files::Many { root, pattern, .. } => root.join(pattern.as_str()).display().to_string(),
        }
    }
}

impl Harvest {
    pub fn keep(&mut self, key: String, value: Option<&impl serde::Serialize>) {
        self.changes.insert(key, value.map(|value| serde_json::to_vec(value).expect("it has only numbers")));
    }
}

fn tail_key(path: &Path) -> String {
    format!("{TAIL}{}", path.display())
}
