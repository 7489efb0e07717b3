//! Penstock's kernel interface: one io_uring for each thread, with files and sockets on it.
//!
//! Operations are queued without a system call. The thread's owner calls [`turn`] to submit all of them at once and
//! to wake those that have finished. The ring owns an operation's buffer and descriptor until the kernel has
//! finished with them, so every future here may be dropped at any time.

mod driver;
pub mod fs;
pub mod tcp;
pub mod udp;

pub use driver::{block_on, descriptor, files_busy, open, poll_queued, turn, wait};

/// Memory aligned for direct I/O.
pub type Buffer = rkyv::util::AlignedVec<BLOCK_BYTES>;

/// The unit of direct I/O. It is a multiple of the sector size of every disk in use.
pub const BLOCK_BYTES: usize = 4096;
