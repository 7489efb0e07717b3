//! The simulated side of the [`Disk`] seam: latency, errors, short transfers and crashes.

use super::executor::Clock;
use super::medium::{Edit, Inode, Medium, NameChange};
use crate::disk::{Access, BLOCK_BYTES, Buffer, Disk, Entry, File, Flush, Io, Space};
use std::any::Any;
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::io::{self, ErrorKind};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::{Arc, Weak};
use std::time::Duration;

/// A disk that forgets, tears and reorders whatever was not flushed. Each top-level directory is a file system.
#[derive(Clone)]
pub struct SimDisk(Rc<RefCell<State>>);

/// What goes wrong, on the files whose path contains `only`.
#[derive(Clone, Debug, Default)]
pub struct Faults {
    pub only: &'static str,
    /// The share of writes, flushes and changes of name that fail with EIO.
    pub write_errors: f64,
    pub read_errors: f64,
    /// The share of allocations that fail with ENOSPC although there seemed to be room.
    pub space_errors: f64,
    /// The share of reads and writes that move only some of their blocks.
    pub short_transfers: f64,
    /// Flushes report success and do nothing, as if they had been left out of the code.
    pub skip_flushes: bool,
    /// Writes and flushes wait until this is cleared.
    pub stall: bool,
}

impl SimDisk {
    pub fn new(seed: u64) -> SimDisk {
        SimDisk(Rc::new(RefCell::new(State {
            medium: Medium::default(),
            random: fastrand::Rng::with_seed(seed),
            faults: Faults::default(),
            capacity_bytes: 1 << 40,
            max_latency: Duration::from_micros(800),
            steps: 0,
            crash_at_step: u64::MAX,
            locks: BTreeMap::new(),
        })))
    }

    pub fn set_faults(&self, faults: Faults) {
        self.0.borrow_mut().faults = faults;
    }

    /// The size of each file system.
    pub fn set_capacity(&self, bytes: u64) {
        self.0.borrow_mut().capacity_bytes = bytes;
    }

    pub fn set_max_latency(&self, latency: Duration) {
        self.0.borrow_mut().max_latency = latency;
    }

    /// How many steps the disk has taken. An operation that changes it takes one to begin and one to complete.
    pub fn steps(&self) -> u64 {
        self.0.borrow().steps
    }

    /// Stops the running machine that many steps from now.
    pub fn crash_after(&self, steps: u64) {
        let state = &mut *self.0.borrow_mut();
        state.crash_at_step = state.steps.saturating_add(steps);
    }

    /// Call it with no machine running. Without it, a crash is only `kill -9`.
    pub fn cut_power(&self) {
        let state = &mut *self.0.borrow_mut();
        state.medium.cut_power(&mut state.random);
    }

    pub fn used_bytes(&self) -> u64 {
        self.0.borrow().medium.used_bytes(Path::new(""))
    }

    pub fn files(&self) -> Vec<PathBuf> {
        self.0.borrow().medium.files.keys().cloned().collect()
    }

    pub fn read(&self, path: &Path) -> Vec<u8> {
        self.0.borrow().medium.files[path].borrow().current.bytes.clone()
    }

    /// Changes a file behind the machine's back, as decay or a careless operator would. `None` removes it.
    pub fn tamper(&self, path: &Path, bytes: Option<Vec<u8>>) {
        let medium = &mut self.0.borrow_mut().medium;
        let added = bytes.map(|bytes| {
            let inode = medium.files.get(path).cloned().unwrap_or_default();
            *inode.borrow_mut() = Inode::default();
            inode.borrow_mut().begin(0, Edit::Write(0, bytes));
            inode.borrow_mut().flush(&[0]);
            (path.to_owned(), inode)
        });
        medium.directories.extend(path.ancestors().skip(1).map(Path::to_owned));
        medium.change(0, NameChange { removed: Some(path.to_owned()), added });
        medium.flush(path.parent().expect("a file is in a directory"), u64::MAX);
    }

    pub(super) fn attach(&self, clock: Rc<Clock>) -> Attached {
        let mut state = self.0.borrow_mut();
        state.crash_at_step = u64::MAX;
        state.locks.clear();
        state.medium.files.values().for_each(|inode| inode.borrow_mut().complete_all());
        Attached { state: self.0.clone(), clock }
    }
}

struct State {
    medium: Medium,
    random: fastrand::Rng,
    faults: Faults,
    capacity_bytes: u64,
    max_latency: Duration,
    steps: u64,
    crash_at_step: u64,
    locks: BTreeMap<PathBuf, Weak<()>>,
}

#[derive(Clone)]
pub(super) struct Attached {
    state: Rc<RefCell<State>>,
    clock: Rc<Clock>,
}

impl Attached {
    pub fn has_crashed(&self) -> bool {
        let state = self.state.borrow();
        state.steps >= state.crash_at_step
    }

    fn faults(&self, path: &Path) -> Faults {
        let faults = &self.state.borrow().faults;
        if path.to_string_lossy().contains(faults.only) { faults.clone() } else { Faults::default() }
    }

    fn chance(&self, share: f64) -> bool {
        share > 0.0 && self.state.borrow_mut().random.f64() < share
    }

    fn fail(&self, share: f64) -> io::Result<()> {
        if self.chance(share) { Err(io::Error::other("Input/output error")) } else { Ok(()) }
    }

    fn shorten(&self, path: &Path, length: usize) -> usize {
        let blocks = length / BLOCK_BYTES;
        if blocks > 1 && self.chance(self.faults(path).short_transfers) {
            return self.state.borrow_mut().random.usize(1..blocks) * BLOCK_BYTES;
        }
        length
    }

    async fn delay(&self) {
        let latency = {
            let state = &mut *self.state.borrow_mut();
            state.max_latency.mul_f64(state.random.f64().powi(3))
        };
        self.clock.sleep_until(self.clock.now.get() + latency).await;
    }

    async fn step(&self, path: &Path) -> u64 {
        self.delay().await;
        while self.faults(path).stall {
            self.clock.sleep_until(self.clock.now.get() + Duration::from_millis(1)).await;
        }
        self.state.borrow_mut().steps += 1;
        if self.has_crashed() {
            std::future::pending::<()>().await;
        }
        self.state.borrow().steps
    }

    async fn change_name(&self, path: &Path, change: impl FnOnce(&Medium) -> io::Result<NameChange>) -> io::Result<()> {
        let step = self.step(path).await;
        self.fail(self.faults(path).write_errors)?;
        let change = change(&self.state.borrow().medium)?;
        self.state.borrow_mut().medium.change(step, change);
        self.step(path).await;
        Ok(())
    }
}

fn find(medium: &Medium, path: &Path) -> io::Result<Rc<RefCell<Inode>>> {
    medium.files.get(path).cloned().ok_or(ErrorKind::NotFound.into())
}

impl Disk for Attached {
    fn open<'a>(&'a self, path: &'a Path, access: Access) -> Io<'a, Rc<dyn File>> {
        Box::pin(async move {
            if access == Access::CreateNew {
                self.change_name(path, |medium| match path.parent() {
                    _ if medium.files.contains_key(path) => Err(ErrorKind::AlreadyExists.into()),
                    Some(directory) if !medium.directories.contains(directory) => Err(ErrorKind::NotFound.into()),
                    _ => Ok(NameChange { removed: None, added: Some((path.to_owned(), Rc::default())) }),
                })
                .await?;
            }
            let inode = find(&self.state.borrow().medium, path)?;
            Ok(Rc::new(SimFile { disk: self.clone(), path: path.to_owned(), inode }) as Rc<dyn File>)
        })
    }

    fn rename<'a>(&'a self, from: &'a Path, to: &'a Path) -> Io<'a> {
        Box::pin(self.change_name(from, |medium| {
            Ok(NameChange { removed: Some(from.to_owned()), added: Some((to.to_owned(), find(medium, from)?)) })
        }))
    }

    fn remove<'a>(&'a self, path: &'a Path) -> Io<'a> {
        Box::pin(self.change_name(path, |medium| {
            find(medium, path).map(|_| NameChange { removed: Some(path.to_owned()), added: None })
        }))
    }

    fn sync_directory<'a>(&'a self, path: &'a Path) -> Io<'a> {
        Box::pin(async move {
            let began = self.step(path).await;
            self.step(path).await;
            self.fail(self.faults(path).write_errors)?;
            if !self.faults(path).skip_flushes {
                self.state.borrow_mut().medium.flush(path, began);
            }
            Ok(())
        })
    }

    fn create_directories<'a>(&'a self, path: &'a Path) -> Io<'a> {
        self.state.borrow_mut().medium.directories.extend(path.ancestors().map(Path::to_owned));
        Box::pin(async { Ok(()) })
    }

    fn list(&self, directory: &Path) -> io::Result<Vec<Entry>> {
        let medium = &self.state.borrow().medium;
        if !medium.directories.contains(directory) {
            return Err(ErrorKind::NotFound.into());
        }
        let entries = medium.files.iter().filter(|(path, _)| path.parent() == Some(directory)).map(|(path, inode)| {
            let image = &inode.borrow().current;
            let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
            Entry { name, length: image.bytes.len() as u64, allocated_bytes: image.allocated_bytes() }
        });
        Ok(entries.collect())
    }

    fn space(&self, directory: &Path) -> io::Result<Space> {
        let state = self.state.borrow();
        let used = state.medium.used_bytes(&directory.components().take(2).collect::<PathBuf>());
        Ok(Space { capacity_bytes: state.capacity_bytes, free_bytes: state.capacity_bytes.saturating_sub(used) })
    }

    fn lock(&self, path: &Path) -> io::Result<Box<dyn Any + Send + Sync>> {
        let locks = &mut self.state.borrow_mut().locks;
        if locks.get(path).is_some_and(|holder| holder.strong_count() > 0) {
            return Err(ErrorKind::WouldBlock.into());
        }
        let holder = Arc::new(());
        locks.insert(path.to_owned(), Arc::downgrade(&holder));
        Ok(Box::new(holder))
    }
}

struct SimFile {
    disk: Attached,
    path: PathBuf,
    inode: Rc<RefCell<Inode>>,
}

impl SimFile {
    /// A failed edit may still have reached the medium, in whole or in part.
    async fn edit(&self, needs: Range<usize>, edit: Edit) -> io::Result<u64> {
        let step = self.disk.step(&self.path).await;
        let missing = self.inode.borrow().current.missing_bytes(needs);
        let faults = self.disk.faults(&self.path);
        if missing > 0 && (missing > self.disk.space(&self.path)?.free_bytes || self.disk.chance(faults.space_errors)) {
            return Err(ErrorKind::StorageFull.into());
        }
        self.disk.fail(faults.write_errors / 2.0)?;
        self.inode.borrow_mut().begin(step, edit);
        self.disk.step(&self.path).await;
        self.inode.borrow_mut().complete(step);
        self.disk.fail(faults.write_errors / (2.0 - faults.write_errors))?;
        Ok(step)
    }

    fn flush(&self, steps: &[u64]) {
        if !self.disk.faults(&self.path).skip_flushes {
            self.inode.borrow_mut().flush(steps);
        }
    }
}

impl File for SimFile {
    fn read_at(&self, offset: u64, length: usize, mut buffer: Buffer) -> Io<'_, Buffer> {
        assert_aligned([offset as usize, length, buffer.len()]);
        Box::pin(async move {
            self.disk.delay().await;
            self.disk.fail(self.disk.faults(&self.path).read_errors)?;
            let inode = self.inode.borrow();
            let rest = inode.current.bytes.get(offset as usize..).unwrap_or_default();
            buffer.extend_from_slice(&rest[..self.disk.shorten(&self.path, length).min(rest.len())]);
            Ok(buffer)
        })
    }

    fn write_at(&self, offset: u64, bytes: Rc<Buffer>, range: Range<usize>, flush: Flush) -> Io<'_, usize> {
        assert_aligned([offset as usize, range.start, range.end]);
        Box::pin(async move {
            let (offset, length) = (offset as usize, self.disk.shorten(&self.path, range.len()));
            let step = self.edit(offset..offset + length, Edit::Write(offset, bytes[range][..length].to_vec())).await?;
            if flush == Flush::Now {
                self.flush(&[step]);
            }
            Ok(length)
        })
    }

    fn sync(&self) -> Io<'_> {
        Box::pin(async move {
            self.disk.step(&self.path).await;
            let covered = self.inode.borrow().completed_steps();
            self.disk.step(&self.path).await;
            let failure = self.disk.fail(self.disk.faults(&self.path).write_errors);
            failure.inspect_err(|_| self.inode.borrow_mut().forget(&covered))?;
            self.flush(&covered);
            Ok(())
        })
    }

    fn allocate(&self, length: u64) -> Io<'_> {
        Box::pin(async move { self.edit(0..length as usize, Edit::Allocate(length as usize)).await.map(drop) })
    }

    fn punch(&self, range: Range<u64>) -> Io<'_> {
        assert_aligned([range.start as usize, range.end as usize]);
        Box::pin(async move { self.edit(0..0, Edit::Punch(range.start as usize..range.end as usize)).await.map(drop) })
    }

    fn length(&self) -> io::Result<u64> {
        Ok(self.inode.borrow().current.bytes.len() as u64)
    }
}

fn assert_aligned<const N: usize>(numbers: [usize; N]) {
    assert!(numbers.iter().all(|number| number.is_multiple_of(BLOCK_BYTES)), "direct I/O must be aligned: {numbers:?}");
}
