//! The buffers of finished sessions. All of a shard's components share them, so they stay few, and in the CPU's cache.

use super::Work;
use std::cell::RefCell;

/// A burst of small sessions must not come to hold large buffers, so the two sizes are kept apart.
#[derive(Default)]
pub(crate) struct Pool {
    small: Shelf,
    large: Shelf,
}

/// A session holds its work by one pointer, so that it is cheap to move.
type Shelf = RefCell<Vec<Box<Work>>>;

impl Pool {
    /// `files` is how many FlowFiles are expected.
    #[inline]
    pub(super) fn take(&self, files: u64) -> Box<Work> {
        let shelf = if files <= SMALL_FILES { &self.small } else { &self.large };
        shelf.borrow_mut().pop().unwrap_or_default()
    }

    #[inline]
    pub(super) fn give_back(&self, mut work: Box<Work>) {
        let (shelf, most) = match work.transaction.capacity().max(work.taken.capacity()) as u64 {
            files if files <= SMALL_FILES => (&self.small, 512),
            files if files <= MAX_KEPT_FILES => (&self.large, 8),
            _ => return,
        };
        if shelf.borrow().len() < most {
            work.transaction.clear();
            work.penalized.clear();
            (work.wall_ms, work.refusal, work.has_derived, work.wants_retry) = (None, None, false, false);
            (work.unaccounted, work.input_sequence) = (0, 0);
            (work.files_in, work.files_out, work.bytes_out) = (0, 0, 0);
            shelf.borrow_mut().push(work);
        }
    }
}

const SMALL_FILES: u64 = 16;
const MAX_KEPT_FILES: u64 = 8192;
