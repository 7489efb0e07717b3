//! The lock by which a process is found, and a handle to that process.

use crate::{Failure, Outcome};
use rustix::event::{PollFd, PollFlags, poll};
use rustix::fs::{FlockOperation, fcntl_lock};
use rustix::io::Errno;
use rustix::process::{FlockType, Pid, PidfdFlags, Signal, fcntl_getlk, pidfd_open, pidfd_send_signal};
use std::fs::File;
use std::io::{self, ErrorKind, Write};
use std::os::fd::OwnedFd;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

#[derive(Clone, Copy)]
pub enum Role {
    Node,
    Supervisor,
}

pub struct Process {
    pub id: Pid,
    /// What its own settings allow it. On a full disk it may have been unable to say.
    pub time_to_stop: Option<Duration>,
    handle: OwnedFd,
}

impl Role {
    /// Takes the role until the file is closed, or gives `None` if another process has it.
    ///
    /// Only a POSIX lock can be asked for its holder. Closing any descriptor of its file lets it go, so the holder must
    /// not [`find`](Self::find) itself.
    pub fn claim(self, data: &Path, time_to_stop: Duration) -> io::Result<Option<File>> {
        let mut file = File::options().create(true).append(true).mode(0o600).open(self.lock(data))?;
        match fcntl_lock(&file, FlockOperation::NonBlockingLockExclusive) {
            Err(Errno::AGAIN | Errno::ACCESS) => return Ok(None),
            locked => locked?,
        }
        let _ = file.set_len(0).and_then(|()| file.write_all(time_to_stop.as_millis().to_string().as_bytes()));
        Ok(Some(file))
    }

    /// It needs nothing of the process, which may be stuck or suspended.
    pub fn find(self, data: &Path) -> Outcome<Option<Process>> {
        let path = self.lock(data);
        let refuse = |cause: &dyn std::fmt::Display| Failure::new(format_args!("{}: {cause}", path.display()));
        let file = match File::open(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            other => other.map_err(|error| refuse(&format_args!("{error}; run this as the node's user")))?,
        };
        let holder = || match fcntl_getlk(&file, &FlockType::WriteLock.into()).map_err(|error| refuse(&error))? {
            None => Ok(None),
            Some(lock) => lock.pid.map(Some).ok_or_else(|| refuse(&"the node is in another container; run this there")),
        };
        while let Some(id) = holder()? {
            let handle = pidfd_open(id, PidfdFlags::empty());
            // The id may have passed to another process between the two calls.
            if holder()? == Some(id) {
                let time_to_stop =
                    io::read_to_string(&file).ok().and_then(|ms| ms.parse().ok()).map(Duration::from_millis);
                return Ok(Some(Process { id, time_to_stop, handle: handle.map_err(|error| refuse(&error))? }));
            }
        }
        Ok(None)
    }

    fn lock(self, data: &Path) -> PathBuf {
        data.join(match self {
            Role::Node => "node.lock",
            Role::Supervisor => "supervisor.lock",
        })
    }
}

impl Process {
    pub fn signal(&self, signal: Signal) -> Outcome {
        match pidfd_send_signal(&self.handle, signal) {
            Ok(()) | Err(Errno::SRCH) => Ok(()),
            Err(error) => Err(Failure::new(format_args!("cannot signal process {}: {error}", self.id))),
        }
    }

    pub fn ends_within(&self, patience: Duration) -> bool {
        let began = Instant::now();
        loop {
            let left = patience.saturating_sub(began.elapsed()).try_into().ok();
            match poll(&mut [PollFd::new(&self.handle, PollFlags::IN)], left.as_ref()) {
                Err(Errno::INTR) => {}
                ready => return ready == Ok(1),
            }
        }
    }

    /// One of its files under `/proc`, or nothing if it has ended.
    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap_or_default()
    }

    pub fn path(&self, name: &str) -> PathBuf {
        format!("/proc/{}/{name}", self.id).into()
    }
}
