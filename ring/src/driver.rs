//! The thread's ring and the life of an operation on it.

use io_uring::{IoUring, Probe, opcode, squeue, types};
use slab::Slab;
use std::any::Any;
use std::cell::RefCell;
use std::io;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd, RawFd};
use std::pin::{Pin, pin};
use std::task::{Context, Poll, Waker};
use std::time::Duration;

/// Opens this thread's ring, if it is not open yet. Every other function opens it too, and panics where this fails.
pub fn open() -> io::Result<()> {
    DRIVER.with_borrow_mut(|driver| {
        if driver.is_none() {
            *driver = Some(Driver::new()?);
        }
        Ok(())
    })
}

/// The ring's descriptor, which is readable while completions wait for a [`turn`].
pub fn descriptor() -> RawFd {
    with(|driver| driver.ring.as_raw_fd())
}

/// Ready when operations wait to be submitted by a [`turn`].
pub fn poll_queued(cx: &mut Context<'_>) -> Poll<()> {
    with(|driver| {
        if driver.ring.submission().is_empty() {
            driver.owner = Some(cx.waker().clone());
            Poll::Pending
        } else {
            Poll::Ready(())
        }
    })
}

/// Submits what is queued and wakes what has finished. Makes at most one system call, and never blocks.
pub fn turn() {
    let finished = with(|driver| {
        let queue = driver.ring.submission();
        let enter = !queue.is_empty() || queue.taskrun() || queue.cq_overflow();
        drop(queue);
        if enter {
            driver.submit();
        }
        driver.reap();
        (std::mem::take(&mut driver.woken), std::mem::take(&mut driver.released))
    });
    // Wakers and destructors may queue operations of their own, so they run outside the borrow.
    finished.0.into_iter().for_each(Waker::wake);
}

/// Blocks until an operation finishes or the time is up, then takes a [`turn`].
pub fn wait(at_most: Duration) {
    with(|driver| {
        let limit = types::Timespec::from(at_most);
        // A timeout or a signal ends the wait as well as a completion does.
        let _ = driver.ring.submitter().submit_with_args(1, &types::SubmitArgs::new().timespec(&limit));
    });
    turn();
}

/// Whether a file operation is under way. Unlike a socket's, it is sure to finish.
pub fn files_busy() -> bool {
    DRIVER.with_borrow(|driver| driver.as_ref().is_some_and(|driver| driver.file_operations > 0))
}

/// Whether a receive may be told to wait before it tries. That came with cooperative task running, and has no probe.
pub(crate) fn polls_first() -> bool {
    with(|driver| driver.polls_first)
}

/// Runs a future on this thread's ring, for tools and tests that have no executor.
pub fn block_on<T>(future: impl Future<Output = T>) -> T {
    let mut future = pin!(future);
    loop {
        if let Poll::Ready(value) = future.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
            return value;
        }
        wait(Duration::from_millis(1));
    }
}

/// What to do about an operation whose future is dropped.
#[derive(Clone, Copy)]
pub(crate) struct Kind {
    pub on_file: bool,
    pub cancel: bool,
    pub yields_descriptor: bool,
}

impl Kind {
    pub const FILE: Kind = Kind { on_file: true, cancel: false, yields_descriptor: false };
    pub const OPEN: Kind = Kind { on_file: true, cancel: false, yields_descriptor: true };
    pub const RECEIVE: Kind = Kind { on_file: false, cancel: true, yields_descriptor: false };
    pub const SEND: Kind = Kind { on_file: false, cancel: false, yields_descriptor: false };
    pub const ACCEPT: Kind = Kind { on_file: false, cancel: true, yields_descriptor: true };
}

/// An operation in the kernel's hands, and whatever it uses.
pub(crate) struct Operation<T: 'static> {
    key: usize,
    held: Option<T>,
}

impl<T> Operation<T> {
    /// # Safety
    /// `held` must own every descriptor and all memory that `entry` names, at addresses that survive a move of `held`.
    pub unsafe fn start(kind: Kind, entry: squeue::Entry, held: T) -> Self {
        let (key, owner) = with(|driver| {
            let key = driver.slots.insert(Slot { kind, state: State::Running(None) });
            driver.file_operations += usize::from(kind.on_file);
            // SAFETY: the caller vouches for the entry, and `held` lives until its completion.
            unsafe { driver.push(&entry.user_data(key as u64)) };
            (key, driver.owner.take())
        });
        owner.into_iter().for_each(Waker::wake);
        Operation { key, held: Some(held) }
    }
}

impl<T> Unpin for Operation<T> {}

impl<T> Future for Operation<T> {
    type Output = (io::Result<usize>, T);

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        assert!(self.held.is_some(), "an operation was polled after it had finished");
        let code = with(|driver| match &mut driver.slots[self.key].state {
            State::Done(code) => {
                let code = *code;
                driver.slots.remove(self.key);
                Poll::Ready(code)
            }
            State::Running(Some(waker)) => {
                waker.clone_from(cx.waker());
                Poll::Pending
            }
            state => {
                *state = State::Running(Some(cx.waker().clone()));
                Poll::Pending
            }
        });
        code.map(|code| {
            let result = usize::try_from(code).map_err(|_| io::Error::from_raw_os_error(-code));
            (result, self.held.take().expect("checked above"))
        })
    }
}

impl<T> Drop for Operation<T> {
    fn drop(&mut self) {
        let Some(held) = self.held.take() else { return };
        // Leaked if the thread is ending, since the kernel may still use it.
        let mut held = std::mem::ManuallyDrop::new(Some(held));
        let abandoned = DRIVER.try_with(|driver| {
            let mut driver = driver.borrow_mut();
            let driver = driver.as_mut().expect("an operation has a ring");
            let slot = &mut driver.slots[self.key];
            if let State::Done(code) = slot.state {
                discard(driver.slots.remove(self.key).kind, code);
                return (None, held.take());
            }
            slot.state = State::Abandoned(Box::new(held.take()));
            if slot.kind.cancel {
                // SAFETY: a cancellation names no memory.
                unsafe { driver.push(&opcode::AsyncCancel::new(self.key as u64).build().user_data(UNWATCHED)) };
            }
            (driver.owner.take(), None)
        });
        if let Ok((Some(owner), _)) = abandoned {
            owner.wake();
        }
    }
}

const UNWATCHED: u64 = u64::MAX;

/// Those that the crate uses, and that a kernel which can be probed may lack.
const OPERATIONS: [(&str, u8); 3] =
    [("renameat", opcode::RenameAt::CODE), ("unlinkat", opcode::UnlinkAt::CODE), ("mkdirat", opcode::MkDirAt::CODE)];

thread_local! {
    static DRIVER: RefCell<Option<Driver>> = const { RefCell::new(None) };
}

fn with<T>(act: impl FnOnce(&mut Driver) -> T) -> T {
    DRIVER.with_borrow_mut(|driver| act(driver.get_or_insert_with(|| Driver::new().expect("io_uring is available"))))
}

struct Driver {
    ring: IoUring,
    polls_first: bool,
    slots: Slab<Slot>,
    file_operations: usize,
    owner: Option<Waker>,
    woken: Vec<Waker>,
    released: Vec<Box<dyn Any>>,
}

struct Slot {
    kind: Kind,
    state: State,
}

enum State {
    Running(Option<Waker>),
    Done(i32),
    Abandoned(Box<dyn Any>),
}

impl Driver {
    fn new() -> io::Result<Self> {
        let mut builder = IoUring::builder();
        builder.setup_cqsize(4096);
        // Cooperative task running spares an interrupt for each socket event. Kernels before 5.19 refuse it.
        let cooperative = builder.clone().setup_coop_taskrun().setup_taskrun_flag().build(256);
        let polls_first = cooperative.is_ok();
        let ring = cooperative.or_else(|_| builder.build(256))?;
        let mut probe = Probe::new();
        ring.submitter().register_probe(&mut probe)?;
        if let Some((name, _)) = OPERATIONS.iter().find(|(_, code)| !probe.is_supported(*code)) {
            return Err(io::Error::new(
                io::ErrorKind::Unsupported,
                format!("this kernel lacks its `{name}` operation"),
            ));
        }
        Ok(Driver {
            ring,
            polls_first,
            slots: Slab::new(),
            file_operations: 0,
            owner: None,
            woken: vec![],
            released: vec![],
        })
    }

    /// # Safety
    /// All that `entry` names must stay valid until its completion.
    unsafe fn push(&mut self, entry: &squeue::Entry) {
        // SAFETY: the caller's promise.
        while unsafe { self.ring.submission().push(entry) }.is_err() {
            self.submit();
            self.reap();
        }
    }

    fn submit(&mut self) {
        if let Err(error) = self.ring.submit() {
            let passing = matches!(error.raw_os_error(), Some(libc::EINTR | libc::EAGAIN | libc::EBUSY));
            assert!(passing, "io_uring refused a submission: {error}");
        }
    }

    fn reap(&mut self) {
        for completion in self.ring.completion().filter(|completion| completion.user_data() != UNWATCHED) {
            let key = completion.user_data() as usize;
            let slot = &mut self.slots[key];
            self.file_operations -= usize::from(slot.kind.on_file);
            match std::mem::replace(&mut slot.state, State::Done(completion.result())) {
                State::Running(waker) => self.woken.extend(waker),
                State::Abandoned(held) => {
                    discard(self.slots.remove(key).kind, completion.result());
                    self.released.push(held);
                }
                State::Done(_) => unreachable!("an operation completes once"),
            }
        }
    }
}

impl Drop for Driver {
    fn drop(&mut self) {
        let limit = types::Timespec::from(Duration::from_secs(1));
        self.submit();
        let _ = self.ring.submitter().register_sync_cancel(Some(limit), types::CancelBuilder::any());
        self.reap();
        // What has still not finished may be written to after the ring is closed.
        std::mem::forget(std::mem::take(&mut self.slots));
    }
}

fn discard(kind: Kind, code: i32) {
    if kind.yields_descriptor && code >= 0 {
        // SAFETY: the kernel made this descriptor for the operation, and no one else has seen it.
        drop(unsafe { OwnedFd::from_raw_fd(code) });
    }
}
