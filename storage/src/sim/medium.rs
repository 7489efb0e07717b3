//! What a simulated disk holds, and what a power cut leaves of it.

use crate::disk::BLOCK_BYTES;
use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::rc::Rc;

#[derive(Default)]
pub(super) struct Medium {
    pub directories: BTreeSet<PathBuf>,
    pub files: Names,
    durable_files: Names,
    unflushed: Vec<(u64, NameChange)>,
}

pub(super) type Names = BTreeMap<PathBuf, Rc<RefCell<Inode>>>;

/// Takes one name away, gives one, or does both at once.
pub(super) struct NameChange {
    pub removed: Option<PathBuf>,
    pub added: Option<(PathBuf, Rc<RefCell<Inode>>)>,
}

impl NameChange {
    fn apply(&self, names: &mut Names) {
        self.removed.iter().for_each(|path| drop(names.remove(path)));
        names.extend(self.added.clone());
    }

    fn is_in(&self, directory: &Path) -> bool {
        self.added.as_ref().map(|added| &added.0).or(self.removed.as_ref()).and_then(|path| path.parent())
            == Some(directory)
    }
}

impl Medium {
    pub fn change(&mut self, step: u64, change: NameChange) {
        change.apply(&mut self.files);
        self.unflushed.push((step, change));
    }

    /// Makes durable the changes to a directory that were made before a step.
    pub fn flush(&mut self, directory: &Path, before_step: u64) {
        let covered = |(step, change): &mut (u64, NameChange)| *step < before_step && change.is_in(directory);
        self.unflushed.extract_if(.., covered).for_each(|(_, change)| change.apply(&mut self.durable_files));
    }

    pub fn used_bytes(&self, under: &Path) -> u64 {
        let files = self.files.iter().filter(|(path, _)| path.starts_with(under));
        files.map(|(_, inode)| inode.borrow().current.allocated_bytes()).sum()
    }

    pub fn cut_power(&mut self, random: &mut fastrand::Rng) {
        let keep = *random.choice(&[0.0, 0.5, 0.5, 0.9, 1.0]).expect("not empty");
        for (_, change) in self.unflushed.drain(..) {
            if random.f64() < keep {
                // A file keeps one name, even if this rename survives and the one before it does not.
                if let Some((_, inode)) = &change.added {
                    self.durable_files.retain(|_, other| !Rc::ptr_eq(inode, other));
                }
                change.apply(&mut self.durable_files);
            }
        }
        self.files = self.durable_files.clone();
        self.files.values().for_each(|inode| inode.borrow_mut().cut_power(random));
    }
}

#[derive(Default)]
pub(super) struct Inode {
    pub current: Image,
    pub durable: Image,
    unflushed: Vec<Unflushed>,
}

struct Unflushed {
    step: u64,
    /// A flush covers only the writes that had completed when it began.
    completed: bool,
    edit: Edit,
}

pub(super) enum Edit {
    Write(usize, Vec<u8>),
    Allocate(usize),
    Punch(Range<usize>),
}

impl Inode {
    pub fn begin(&mut self, step: u64, edit: Edit) {
        self.current.apply(&edit);
        self.unflushed.push(Unflushed { step, completed: false, edit });
    }

    pub fn complete(&mut self, step: u64) {
        self.unflushed.iter_mut().filter(|edit| edit.step == step).for_each(|edit| edit.completed = true);
    }

    /// The kernel finishes the writes of a process that was killed.
    pub fn complete_all(&mut self) {
        self.unflushed.iter_mut().for_each(|edit| edit.completed = true);
    }

    pub fn completed_steps(&self) -> Vec<u64> {
        self.unflushed.iter().filter(|edit| edit.completed).map(|edit| edit.step).collect()
    }

    pub fn flush(&mut self, steps: &[u64]) {
        self.unflushed
            .extract_if(.., |edit| steps.contains(&edit.step))
            .for_each(|edit| self.durable.apply(&edit.edit));
    }

    /// After a failed flush, Linux forgets the dirty data, and the next flush succeeds without it.
    pub fn forget(&mut self, steps: &[u64]) {
        self.unflushed.retain(|edit| !steps.contains(&edit.step));
    }

    fn cut_power(&mut self, random: &mut fastrand::Rng) {
        const SECTOR_BYTES: usize = 512;
        random.shuffle(&mut self.unflushed);
        for Unflushed { edit, .. } in self.unflushed.drain(..) {
            match (random.u8(..3), edit) {
                (0, _) => {}
                (1, Edit::Write(offset, bytes)) => {
                    for (index, sector) in bytes.chunks(SECTOR_BYTES).enumerate().filter(|_| random.u8(..4) > 0) {
                        self.durable.apply(&Edit::Write(offset + index * SECTOR_BYTES, sector.to_vec()));
                    }
                }
                (_, edit) => self.durable.apply(&edit),
            }
        }
        self.current = self.durable.clone();
    }
}

#[derive(Clone, Default)]
pub(super) struct Image {
    pub bytes: Vec<u8>,
    allocated: Vec<bool>,
}

impl Image {
    pub fn allocated_bytes(&self) -> u64 {
        (self.allocated.iter().filter(|block| **block).count() * BLOCK_BYTES) as u64
    }

    /// How much more space the range needs.
    pub fn missing_bytes(&self, range: Range<usize>) -> u64 {
        (blocks(range).filter(|block| self.allocated.get(*block) != Some(&true)).count() * BLOCK_BYTES) as u64
    }

    pub fn apply(&mut self, edit: &Edit) {
        match edit {
            Edit::Write(offset, bytes) => {
                self.cover(*offset..offset + bytes.len());
                self.bytes[*offset..][..bytes.len()].copy_from_slice(bytes);
            }
            Edit::Allocate(length) => self.cover(0..*length),
            Edit::Punch(range) => {
                let range = range.start.min(self.bytes.len())..range.end.min(self.bytes.len());
                self.bytes[range.clone()].fill(0);
                self.allocated[blocks(range)].fill(false);
            }
        }
    }

    fn cover(&mut self, range: Range<usize>) {
        self.bytes.resize(self.bytes.len().max(range.end), 0);
        self.allocated.resize(self.bytes.len().div_ceil(BLOCK_BYTES), false);
        self.allocated[blocks(range)].fill(true);
    }
}

fn blocks(range: Range<usize>) -> Range<usize> {
    range.start / BLOCK_BYTES..range.end.div_ceil(BLOCK_BYTES)
}
