//! One Python process: its socket, its output, and the watch on its life and its memory. It needs tokio.

use crate::installation;
use crate::protocol::{Call, MAX_FRAME_BYTES};
use crate::values::{Secrets, Values};
use penstock_api::DataSize;
use penstock_programs::Warden;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::time::Duration;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::UnixStream;
use tokio::net::unix::pipe;
use tokio::process::{Child, Command};
use tokio::sync::oneshot;
use tokio::time::{Instant, sleep, timeout, timeout_at};

pub const DEFAULT_MEMORY: &str = "4 GB";

pub struct Launch {
    pub python: PathBuf,
    /// Whose it is, for the log.
    pub owner: String,
    pub memory: DataSize,
    pub secrets: Secrets,
}

/// Dropping it kills the process, and whatever that has started. Errors say why it is of no more use.
pub struct Process {
    id: u32,
    socket: UnixStream,
    outbox: Vec<u8>,
    inbox: Vec<u8>,
    /// How much of the inbox has been dealt with.
    consumed: usize,
    ending: oneshot::Receiver<String>,
}

/// When a process must have got on.
#[derive(Clone, Copy)]
pub struct Deadline {
    at: Instant,
    allowed: Duration,
}

impl Deadline {
    /// By the real clock, which `penstock test` does not hurry.
    pub fn after(allowed: Duration) -> Deadline {
        Deadline { at: Instant::now() + allowed, allowed }
    }
}

impl Launch {
    pub fn new(python: PathBuf, owner: &str) -> Launch {
        let memory = penstock_api::FromText::from_text(DEFAULT_MEMORY).expect("it is a size");
        Launch { python, owner: owner.into(), memory, secrets: Secrets::default() }
    }
}

impl Process {
    pub fn start(launch: Launch) -> Result<Process, String> {
        let (runtime, python) = (installation::runtime()?, launch.python.clone());
        Process::spawn(launch, runtime)
            .map_err(|error| format!("cannot run {}: {error}; name Python 3 in PENSTOCK_PYTHON", python.display()))
    }

    fn spawn(launch: Launch, runtime: PathBuf) -> io::Result<Process> {
        let ((ours, theirs), (output, writer)) = (std::os::unix::net::UnixStream::pair()?, io::pipe()?);
        let (mut warden, mut command) = (Warden::start()?, Command::new(&launch.python));
        command.args(["-I", "-u", "-X", "faulthandler", "-X", "utf8"]).arg(runtime);
        command.stdin(OwnedFd::from(theirs)).stdout(writer.try_clone()?).stderr(writer);
        // They hold the node's own secrets.
        for (name, _) in std::env::vars_os().filter(|(name, _)| name.as_encoded_bytes().starts_with(b"PENSTOCK_")) {
            command.env_remove(name);
        }
        let child = command.process_group(warden.group().unwrap_or(0)).kill_on_drop(true).spawn()?;
        let (id, (told, ending)) = (child.id().unwrap_or_default(), oneshot::channel());
        tokio::spawn(watch(child, warden, pipe::Receiver::from_owned_fd(output.into())?, launch, told));
        ours.set_nonblocking(true)?;
        Ok(Process { id, socket: UnixStream::from_std(ours)?, outbox: vec![], inbox: vec![], consumed: 0, ending })
    }

    pub fn resident_bytes(&self) -> u64 {
        resident_bytes(self.id)
    }

    /// It goes out with the next [`Process::exchange`].
    pub fn send(&mut self, head: &Value, body: &[u8]) {
        let head = head.to_string();
        self.outbox.extend([head.len(), body.len()].iter().flat_map(|length| (*length as u32).to_le_bytes()));
        self.outbox.extend_from_slice(head.as_bytes());
        self.outbox.extend_from_slice(body);
    }

    pub fn answer(&mut self, answer: Result<Value, String>, body: &[u8]) {
        self.send(&answer.map_or_else(|error| json!({ "error": error }), |value| json!({ "value": value })), body);
    }

    /// A call that has arrived already, with its bytes.
    pub fn received(&mut self) -> Result<Option<(Call, Vec<u8>)>, String> {
        let Some((head, body)) = self.lengths()? else { return Ok(None) };
        let frame = &self.inbox[self.consumed + 8..][..head + body];
        self.consumed += 8 + frame.len();
        let call = serde_json::from_slice(&frame[..head]).map_err(|error| format!("Python is garbled: {error}"))?;
        Ok(Some((call, frame[head..].to_vec())))
    }

    /// Sends what is waiting, and reads until a call has arrived.
    pub async fn exchange(&mut self, deadline: Deadline) -> Result<(), String> {
        const READ_BYTES: usize = 256 << 10;
        self.inbox.drain(..std::mem::take(&mut self.consumed));
        self.inbox.shrink_to(4 * READ_BYTES);
        let exchange = async {
            // If it fails, the reading finds out why.
            let _ = self.socket.write_all(&std::mem::take(&mut self.outbox)).await;
            while self.lengths()?.is_none() {
                self.inbox.reserve(READ_BYTES);
                if !matches!(self.socket.read_buf(&mut self.inbox).await, Ok(1..)) {
                    return Err((&mut self.ending).await.unwrap_or("Python has ended".into()));
                }
            }
            Ok(())
        };
        // One that keeps calling is late too.
        let outcome = if Instant::now() < deadline.at { timeout_at(deadline.at, exchange).await.ok() } else { None };
        outcome.unwrap_or_else(|| Err(format!("Python was killed, since it took over {:?}", deadline.allowed)))
    }

    /// Gives an order that needs no session, and waits for its value.
    pub async fn ask<T: DeserializeOwned>(
        &mut self,
        order: &Value,
        allowed: Duration,
        values: Option<&Values>,
    ) -> Result<T, String> {
        let deadline = Deadline::after(allowed);
        self.send(order, &[]);
        loop {
            match (self.received()?.map(|received| received.0), values) {
                (None, _) => self.exchange(deadline).await?,
                (Some(Call::Log { .. }), _) => {}
                (Some(Call::End { cause: Some(cause), .. }), _) => return Err(cause),
                (Some(Call::End { value, .. }), _) => return T::deserialize(value).map_err(|error| error.to_string()),
                (Some(Call::Evaluate { property, text, attributes, .. }), Some(values)) => {
                    self.answer(values.evaluate(property.as_deref(), &text, &attributes), &[]);
                }
                _ => self.answer(Err("that can be done only while the processor runs".into()), &[]),
            }
        }
    }

    /// Those of the next frame, if all of it is there.
    fn lengths(&self) -> Result<Option<(usize, usize)>, String> {
        let Some((lengths, rest)) = self.inbox[self.consumed..].split_first_chunk() else { return Ok(None) };
        let both = u64::from_le_bytes(*lengths);
        let (head, body) = (both as u32 as usize, (both >> 32) as usize);
        if head + body > MAX_FRAME_BYTES {
            return Err("Python is garbled: a frame is too long".into());
        }
        Ok((rest.len() >= head + body).then_some((head, body)))
    }
}

/// Ends the process's group when it exits, takes too much memory or is no longer wanted, and says which.
async fn watch(
    mut child: Child,
    warden: Warden,
    output: pipe::Receiver,
    launch: Launch,
    mut told: oneshot::Sender<String>,
) {
    let (id, DataSize(most)) = (child.id().unwrap_or_default(), launch.memory);
    let last_words = tokio::spawn(log_output(output, launch));
    let outgrown = async {
        while resident_bytes(id) <= most {
            sleep(Duration::from_millis(100)).await;
        }
    };
    let cause = tokio::select! {
        status = child.wait() => match status.map(|status| (status.code(), status.signal())) {
            Ok((Some(code), _)) => format!("Python exited with {code}"),
            Ok((_, Some(signal))) => format!("Python was ended by signal {signal}"),
            _ => "Python has ended".into(),
        },
        () = outgrown => format!("Python was killed, since it took over {} MB of memory", most >> 20),
        () = told.closed() => String::new(),
    };
    drop(warden);
    // It fails only if the process is gone.
    let _ = child.kill().await;
    let _ = told.send(match timeout(Duration::from_secs(1), last_words).await {
        Ok(Ok(words)) if !words.is_empty() => format!("{cause}; its last output was: {words}"),
        _ => cause,
    });
}

/// Logs what is printed, and gives the last lines.
async fn log_output(output: pipe::Receiver, launch: Launch) -> String {
    use tokio::io::AsyncBufReadExt;
    const MAX_LINE_BYTES: u64 = 8192;
    const KEPT_LINES: usize = 3;
    let (mut output, mut line, mut last) = (tokio::io::BufReader::new(output), vec![], vec![]);
    while let Ok(1..) = (&mut output).take(MAX_LINE_BYTES).read_until(b'\n', &mut line).await {
        let text = launch.secrets.mask(String::from_utf8_lossy(&line).trim());
        if !text.is_empty() {
            tracing::info!(component = launch.owner, "{text}");
            last.push(text.chars().take(200).collect::<String>());
            last.drain(..last.len().saturating_sub(KEPT_LINES));
        }
        line.clear();
    }
    last.join(" | ")
}

fn resident_bytes(id: u32) -> u64 {
    let figures = std::fs::read_to_string(format!("/proc/{id}/statm")).unwrap_or_default();
    let pages: Option<u64> = figures.split(' ').nth(1).and_then(|pages| pages.parse().ok());
    pages.unwrap_or_default() * rustix::param::page_size() as u64
}
