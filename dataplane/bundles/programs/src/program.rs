//! A running program and its pipes.
//!
//! It is started on the offload pool, whose threads are not pinned, so it may use every CPU. The pool tells the shard
//! when a pipe is ready, and the shard moves the bytes without blocking.

use crate::warden::Warden;
use futures_lite::future::or;
use penstock_api::{Context, Error, Result};
use std::cell::RefCell;
use std::io;
use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;
use tokio::io::AsyncReadExt;
use tokio::net::unix::pipe;
use tokio::process::{Child, ChildStderr, ChildStdin, Command};
use tokio::runtime::Handle;

pub struct Launch {
    pub path: String,
    pub arguments: Vec<String>,
    pub environment: Vec<(String, String)>,
    /// It is made if it is missing.
    pub directory: Option<String>,
    /// Standard error goes to standard output's pipe.
    pub merges_errors: bool,
}

/// Starts one component's programs. Dropping it kills whatever they have left running.
#[derive(Default)]
pub struct Launcher {
    idle: RefCell<Vec<Warden>>,
}

/// Dropping it kills and reaps the program, and kills what that has started.
pub struct Program {
    child: Option<Child>,
    warden: Option<Warden>,
    pool: Handle,
}

pub struct Pipes {
    pub input: ChildStdin,
    pub output: Output,
    pub errors: Errors,
}

pub struct Output {
    pipe: pipe::Receiver,
    buffer: Vec<u8>,
}

pub struct Errors(Option<ChildStderr>);

impl Launcher {
    pub async fn launch(&self, cx: &Context, launch: Launch) -> Result<(Program, Pipes)> {
        let (idle, path) = (self.idle.borrow_mut().pop(), launch.path.clone());
        let started = cx.blocking(move || {
            let warden = idle.and_then(|mut warden| warden.group().map(|_| warden)).map_or_else(Warden::start, Ok);
            let (warden, lack) = warden.map_or_else(|error| (None, Some(error)), |warden| (Some(warden), None));
            launch.start(warden).map(|started| (started, lack))
        });
        let (started, lack) =
            started.await.map_err(|error| Error::retry(format_args!("cannot run `{path}`: {error}")))?;
        lack.inspect(|error| {
            cx.warn(format_args!("`{path}` would outlive a crash of the node, since /bin/sh cannot be run: {error}"))
        });
        Ok(started)
    }

    /// Takes back a program that has ended, so that the next can use its warden.
    pub fn retire(&self, mut program: Program) {
        self.idle.borrow_mut().extend(program.warden.take());
    }
}

impl Launch {
    fn start(self, mut warden: Option<Warden>) -> io::Result<(Program, Pipes)> {
        const BUFFER_BYTES: usize = 64 << 10;
        let (mut command, (reader, writer)) = (Command::new(self.path), io::pipe()?);
        if let Some(directory) = self.directory.filter(|directory| !directory.trim().is_empty()) {
            std::fs::create_dir_all(&directory).map_err(|error| io::Error::other(format!("`{directory}`: {error}")))?;
            command.current_dir(directory);
        }
        command.args(self.arguments).envs(self.environment).stdin(Stdio::piped());
        command.stderr(if self.merges_errors { writer.try_clone()?.into() } else { Stdio::piped() }).stdout(writer);
        command.process_group(warden.as_mut().and_then(Warden::group).unwrap_or(0));
        let output =
            Output { pipe: pipe::Receiver::from_owned_fd(reader.into())?, buffer: Vec::with_capacity(BUFFER_BYTES) };
        let mut child = command.spawn()?;
        let pipes = Pipes { input: child.stdin.take().expect("piped"), output, errors: Errors(child.stderr.take()) };
        Ok((Program { child: Some(child), warden, pool: Handle::current() }, pipes))
    }
}

impl Program {
    /// Waits for its exit status. As in a shell, a signal's number is added to 128.
    pub async fn status(&mut self) -> io::Result<i32> {
        let status = self.child.as_mut().expect("present until dropped").wait().await?;
        Ok(status.code().unwrap_or_else(|| 128 + status.signal().unwrap_or(0)))
    }

    /// As dropping it, but waits until it is gone.
    pub async fn kill(mut self) {
        self.warden = None;
        // It fails if the program has taken another user's identity, and then there is nothing to wait for.
        let _ = self.child.as_mut().expect("present until dropped").kill().await;
    }
}

impl Drop for Program {
    fn drop(&mut self) {
        if let Some(mut child) = self.child.take().filter(|child| child.id().is_some()) {
            let _ = child.start_kill();
            self.pool.spawn(async move { child.wait().await });
        }
    }
}

impl Output {
    /// What has come since the last call. `None` at the end. Dropping the future loses nothing.
    pub async fn next(&mut self) -> io::Result<Option<&[u8]>> {
        self.buffer.clear();
        Ok((self.pipe.read_buf(&mut self.buffer).await? > 0).then_some(&self.buffer))
    }
}

impl Errors {
    /// Reads standard error while `work` goes on, so that the program never waits for it, and then what is left.
    ///
    /// It does not wait for the pipe's end, which a process that was left running may put off for ever.
    pub async fn during<T>(&mut self, work: impl Future<Output = T>, mut take: impl FnMut(&[u8])) -> T {
        /// A pipe holds 64 KB.
        const LAST_READS: usize = 16;
        let Some(pipe) = &mut self.0 else { return work.await };
        let mut buffer = vec![0; 4096];
        let read = async {
            while let Ok(length @ 1..) = pipe.read(&mut buffer).await {
                take(&buffer[..length]);
                futures_lite::future::yield_now().await;
            }
            std::future::pending().await
        };
        let outcome = or(work, read).await;
        for _ in 0..LAST_READS {
            let Ok(length @ 1..) = rustix::io::read(&*pipe, &mut buffer[..]) else { break };
            take(&buffer[..length]);
        }
        outcome
    }
}
