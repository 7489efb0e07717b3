//! Following one path through the files that are at it in turn.

use super::mark::{Identity, Mark, Source, modified_ns};
use super::rolling::Rotated;
use super::tracker::{Harvest, LEFT, Piece, Rules};
use crate::details;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::io::{self, ErrorKind};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Cursor {
    /// `None` between two files.
    pub mark: Option<Mark>,
    /// Rotated files that were last modified before this have been dealt with.
    pub floor_ns: i64,
}

pub struct Tail {
    pub cursor: Cursor,
    pub is_followed: bool,
    source: Option<Source>,
    lines_left: usize,
    /// How long the live file was when this run first saw it. A fast writer must not make a run endless.
    run_end: Option<u64>,
}

pub enum Step {
    More,
    Done,
}

/// What all tails know, so that a file that moves from one path to another is read once.
#[derive(Default)]
pub struct Marks {
    /// How many cursors are in each file.
    held: BTreeMap<Identity, usize>,
    /// Where files were left, each with a number that rises.
    left: BTreeMap<Identity, (u64, Mark)>,
    last_number: u64,
}

impl Tail {
    pub fn new(cursor: Cursor) -> Tail {
        Tail { cursor, is_followed: false, source: None, lines_left: 0, run_end: None }
    }

    pub fn begin_run(&mut self, rules: &Rules) {
        (self.lines_left, self.run_end) = (rules.framing.lines_in_run(), None);
    }

    pub fn set_followed(&mut self, is_followed: bool) {
        self.is_followed = is_followed;
        self.source.take_if(|_| !is_followed);
    }

    /// Reads one piece, or goes on to the next file.
    pub fn step(&mut self, path: &Path, rules: &Rules, marks: &mut Marks, harvest: &mut Harvest) -> io::Result<Step> {
        let Some(mark) = self.cursor.mark else { return self.enter_next(path, rules, marks) };
        let Some(source) = self.find(&mark, path, rules)? else {
            harvest.warnings.push(format!("{} was truncated or replaced, and is read from its start", path.display()));
            self.leave(marks, harvest);
            return Ok(Step::More);
        };
        // Rotation is seen before the last read, so that nothing that was written before it is missed.
        let at_path = path.metadata().ok().map(|metadata| Identity::of(&metadata));
        let (is_live, metadata) = (at_path == Some(source.identity), source.file.metadata()?);
        // At its very start, nothing shows that a file has been written, copied and truncated meanwhile.
        if is_live
            && mark.offset == 0
            && let Some((copy, start)) = self.next_rotated(path, Some(&source), rules, marks)?
        {
            return Ok(self.enter(copy, start, marks));
        }
        let is_quiet = rules.linger.is_zero()
            || details::now_ms() - details::modified_ms(&metadata) >= rules.linger.as_millis() as i64;
        let is_gone = at_path.is_some() || metadata.nlink() == 0 || rules.rolling.is_some();
        let is_last_look = !is_live && is_gone && is_quiet;

        let (bytes, is_at_end) = self.read(&source, mark.offset, metadata.len(), is_last_look, rules, harvest)?;
        let (next, is_empty) = (source.mark(mark.offset + bytes.len() as u64)?, bytes.is_empty());
        if !is_empty && !source.has(&mark)? {
            return Ok(Step::More);
        }
        if !is_empty {
            let rotated = (!is_live).then(|| find_path(&source, path, rules));
            harvest.pieces.push(Piece { path: path.into(), rotated, offset: mark.offset, bytes });
            self.cursor.floor_ns = self.cursor.floor_ns.max(modified_ns(&metadata));
        }
        marks.hold(Some(mark.identity), Some(next.identity));
        (self.cursor.mark, self.source) = (Some(next), Some(source));
        if is_last_look && is_at_end {
            self.leave(marks, harvest);
            return Ok(Step::More);
        }
        let is_caught_up = is_live && next.offset >= *self.run_end.get_or_insert(metadata.len());
        Ok(if is_empty || is_caught_up { Step::Done } else { Step::More })
    }

    pub fn leave(&mut self, marks: &mut Marks, harvest: &mut Harvest) {
        (self.source, self.run_end) = (None, None);
        if let Some(mark) = self.cursor.mark.take() {
            marks.leave(mark, harvest);
        }
    }

    /// What may be sent on, and whether that is all that the file has.
    fn read(
        &mut self,
        source: &Source,
        offset: u64,
        file_bytes: u64,
        is_last_look: bool,
        rules: &Rules,
        harvest: &mut Harvest,
    ) -> io::Result<(Vec<u8>, bool)> {
        const MAX_LINE_BYTES: usize = 16 << 20;
        let (unread, mut length) = (file_bytes.saturating_sub(offset), rules.framing.piece_bytes());
        while self.lines_left > 0 {
            let mut bytes = source.read(offset, unread.min(length as u64) as usize)?;
            let nul = rules.waits_at_nul.then(|| memchr::memchr(0, &bytes)).flatten();
            if let Some(nul) = nul {
                harvest.warnings.push(format!("{} has a zero byte, and is read again later", source.path.display()));
                bytes.truncate(nul);
            }
            let (whole, lines) = rules.framing.whole(&bytes, self.lines_left);
            let has_rest = bytes.len() as u64 == unread;
            let sent = match whole {
                _ if is_last_look && has_rest && lines == 0 => bytes.len(),
                0 if bytes.len() == MAX_LINE_BYTES => {
                    harvest.warnings.push(format!("a line of {} is cut at 16 MB", source.path.display()));
                    bytes.len()
                }
                0 if bytes.len() == length => {
                    length = MAX_LINE_BYTES.min(4 * length);
                    continue;
                }
                _ => whole,
            };
            self.lines_left -= lines;
            bytes.truncate(sent);
            return Ok((bytes, sent as u64 == unread));
        }
        Ok((vec![], false))
    }

    /// The file that the mark is in, or a rotated copy of it.
    fn find(&mut self, mark: &Mark, path: &Path, rules: &Rules) -> io::Result<Option<Source>> {
        let known = match self.source.take() {
            Some(source) => Some(source),
            None => open(path)?.filter(|source| source.identity == mark.identity),
        };
        if let Some(source) = known
            && source.has(mark)?
        {
            return Ok(Some(source));
        }
        let mut rotated = rotated(path, rules);
        rotated.retain(|file| {
            file.identity == mark.identity || (mark.offset > 0 && file.modified_ns >= self.cursor.floor_ns)
        });
        rotated.sort_by_key(|file| file.identity != mark.identity);
        for file in rotated {
            if let Some(source) = open(&file.path)?
                && source.has(mark)?
            {
                return Ok(Some(source));
            }
        }
        Ok(None)
    }

    /// Goes to the oldest rotated file that has something unread, or else to the live one.
    fn enter_next(&mut self, path: &Path, rules: &Rules, marks: &mut Marks) -> io::Result<Step> {
        // It is opened first, so that a rotation in between cannot hide a file from both looks.
        let live = open(path)?;
        if let Some((source, mark)) = self.next_rotated(path, live.as_ref(), rules, marks)? {
            return Ok(self.enter(source, mark, marks));
        }
        let Some(source) = live else { return Ok(Step::Done) };
        Ok(marks.start_in(&source)?.map_or(Step::Done, |mark| self.enter(source, mark, marks)))
    }

    fn next_rotated(
        &self,
        path: &Path,
        live: Option<&Source>,
        rules: &Rules,
        marks: &Marks,
    ) -> io::Result<Option<(Source, Mark)>> {
        for file in rotated(path, rules).iter().filter(|file| live.is_none_or(|live| live.identity != file.identity)) {
            if file.modified_ns >= self.cursor.floor_ns
                && let Some(source) = open(&file.path)?
                && let Some(mark) = marks.start_in(&source)?
                && mark.offset < source.file.metadata()?.len()
            {
                return Ok(Some((source, mark)));
            }
        }
        Ok(None)
    }

    fn enter(&mut self, source: Source, mark: Mark, marks: &mut Marks) -> Step {
        marks.hold(self.cursor.mark.map(|mark| mark.identity), Some(mark.identity));
        (self.cursor.mark, self.source) = (Some(mark), Some(source));
        Step::More
    }
}

impl Marks {
    pub fn restore(&mut self, (number, mark): (u64, Mark)) {
        self.left.insert(mark.identity, (number, mark));
        self.last_number = self.last_number.max(number);
    }

    /// Moves a cursor from one file to another.
    pub fn hold(&mut self, from: Option<Identity>, to: Option<Identity>) {
        to.into_iter().for_each(|to| *self.held.entry(to).or_default() += 1);
        if let Some(from) = from
            && let Some(count @ 2..) = self.held.remove(&from)
        {
            self.held.insert(from, count - 1);
        }
    }

    /// `None` while another tail is in the file.
    fn start_in(&self, source: &Source) -> io::Result<Option<Mark>> {
        match self.left.get(&source.identity) {
            _ if self.held.contains_key(&source.identity) => Ok(None),
            Some((_, mark)) if source.has(mark)? => Ok(Some(*mark)),
            _ => source.mark(0).map(Some),
        }
    }

    fn leave(&mut self, mark: Mark, harvest: &mut Harvest) {
        const MAX_LEFT: usize = 4096;
        self.hold(Some(mark.identity), None);
        let entry = (self.last_number + 1, mark);
        self.restore(entry);
        harvest.keep(format!("{LEFT}{}", mark.identity.key()), Some(&entry));
        if self.left.len() > MAX_LEFT {
            let (_, oldest) = *self.left.values().min_by_key(|(number, _)| number).expect("there are many");
            self.left.remove(&oldest.identity);
            harvest.keep(format!("{LEFT}{}", oldest.identity.key()), None::<&Mark>);
        }
    }
}

fn open(path: &Path) -> io::Result<Option<Source>> {
    Source::open(path)
        .map(Some)
        .or_else(|error| if error.kind() == ErrorKind::NotFound { Ok(None) } else { Err(error) })
}

fn rotated(path: &Path, rules: &Rules) -> Vec<Rotated> {
    rules.rolling.as_ref().map(|rolling| rolling.find(path)).unwrap_or_default()
}

/// The name that a rotated file has now, if the pattern finds it.
fn find_path(source: &Source, path: &Path, rules: &Rules) -> std::path::PathBuf {
    let found = rotated(path, rules).into_iter().find(|file| file.identity == source.identity);
    found.map_or_else(|| source.path.clone(), |file| file.path)
}
