//! A process that leads a program's process group, and kills the group if the node dies.
//!
//! It reads a pipe that only the node can write to, which the kernel closes however the node ends. The kernel's own
//! parent-death signal would reach only the program, and not the processes that it starts.

use rustix::process::{Pid, Signal, kill_process_group};
use std::io;
use std::process::Stdio;
use tokio::process::{Child, Command};
use tokio::runtime::Handle;

/// Dropping it kills every process in its group.
pub struct Warden {
    /// It is not reaped before the group is killed, so the group's id cannot pass to another.
    process: Option<Child>,
    pool: Handle,
}

impl Warden {
    /// It must be called on the offload pool. Nothing of the flow's is given to the shell.
    pub fn start() -> io::Result<Warden> {
        let mut command = Command::new("/bin/sh");
        command.args(["-c", "trap '' HUP INT TERM; read -r _; kill -s KILL 0", "penstock-warden"]).env_clear();
        command.process_group(0).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        Ok(Warden { process: Some(command.spawn()?), pool: Handle::current() })
    }

    /// The id of its group. `None` if something else has killed it.
    pub fn group(&mut self) -> Option<i32> {
        let process = self.process.as_mut()?;
        process.try_wait().ok()?;
        process.id().map(|id| id as i32)
    }
}

impl Drop for Warden {
    fn drop(&mut self) {
        let Some(mut process) = self.process.take() else { return };
        if let Some(group) = process.id().and_then(|id| Pid::from_raw(id as i32)) {
            // It fails only if there is nothing left to kill.
            let _ = kill_process_group(group, Signal::KILL);
            self.pool.spawn(async move { process.wait().await });
        }
    }
}
