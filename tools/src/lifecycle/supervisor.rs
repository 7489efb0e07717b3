//! The process that `penstock start` leaves behind. It runs `penstock run`, and runs it again after a crash.

use super::backoff::{Backoff, Reached};
use super::presence::{OPEN, READY, STATUS};
use super::process::Role;
use super::report::{Report, Request, SOCKET, State};
use crate::settings::Settings;
use crate::{Failure, Outcome, logging, run};
use penstock_control::SocketPath;
use rustix::fs::Mode;
use rustix::process::{Pid, Signal, kill_process, umask};
use std::io;
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};
use std::process::{ExitStatus, Stdio};
use std::sync::Arc;
use std::time::{Duration, Instant};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{UnixListener, UnixStream};
use tokio::process::{Child, ChildStderr, Command};
use tokio::signal::unix::{self, SignalKind, signal};
use tokio::sync::{Notify, watch};
use tokio::time::{sleep, timeout};

/// Its standard output is a socket, on which `penstock start` waits.
pub fn run(args: run::Args) -> Outcome {
    // Neither the terminal's Ctrl-C nor its closing may reach the node.
    rustix::process::setsid().map_err(io::Error::from)?;
    let starter = std::os::unix::net::UnixStream::from(io::stdout().as_fd().try_clone_to_owned()?);
    starter.set_nonblocking(true)?;
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
        let reports = watch::Sender::new(Report::default());
        tokio::spawn(inform(UnixStream::from_std(starter)?, reports.subscribe()));
        let outcome = async { supervise(&args.settings.complete()?, &reports).await }.await;
        let (code, output) = outcome.map_or_else(|failure| (failure.code, failure.message), |()| Default::default());
        reports.send_modify(|report| report.state = State::Ended { code, output });
        let _ = timeout(Duration::from_secs(1), reports.closed()).await;
        Ok(())
    })
}

async fn supervise(settings: &Settings, reports: &watch::Sender<Report>) -> Outcome {
    let data = settings.first_volume()?;
    let unusable = |error| Failure::new(format_args!("cannot use {}: {error}", data.display()));
    let mut orders = Orders::new()?;
    crate::make_directories(&data).map_err(unusable)?;
    let Some(_lock) = Role::Supervisor.claim(&data, super::time_to_stop(settings)).map_err(unusable)? else {
        return Err(Failure::new(format_args!("a node is running on {} already", data.display())));
    };
    let listener = listen(&data).map_err(unusable)?;
    logging::start_for(settings, true)?;
    let log = std::path::absolute(settings.log_files.in_background(&data))?;
    reports.send_modify(|report| report.log = log);
    tokio::spawn(serve(listener, reports.clone(), orders.restart.clone()));

    // The path is taken once, so that a restart runs a binary which has been put in this one's place.
    let mut runner = Runner { program: std::env::current_exe()?, reports, was_ready: false };
    // There is none while someone waits for `start` or `restart`, who is told at once why the node does not run.
    let mut backoff: Option<Backoff> = None;
    loop {
        let began = Instant::now();
        let ending = runner.run(&mut orders, super::time_to_stop(settings)).await?;
        let order = match ending.order {
            Some(order) => order,
            // Someone has stopped the node itself.
            None if ending.status.success() => Order::Stop,
            None => {
                let (status, said) =
                    (ending.status, ending.output.lines().find(|it| !it.is_empty()).unwrap_or_default());
                let crash = format!("{:.0} {status} {said}", jiff::Timestamp::now()).trim_end().to_owned();
                if ending.reached == Reached::Ready {
                    backoff.get_or_insert_default();
                }
                let Some(wait) = backoff.as_mut().and_then(|it| it.after(ending.reached, began.elapsed())) else {
                    tracing::error!("the node cannot start ({status}), so its supervisor gives up");
                    return Err(ending.failure());
                };
                tracing::error!("the node ended ({status}); it is started again in {wait:?}");
                reports.send_modify(|report| {
                    (report.state, report.last_crash) = (State::Waiting, Some(crash));
                    report.crashes += 1;
                });
                timeout(wait, orders.next()).await.unwrap_or(Order::Reload)
            }
        };
        match order {
            Order::Stop => return Ok(()),
            Order::Restart => backoff = None,
            Order::Reload => {}
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Order {
    Stop,
    Restart,
    Reload,
}

struct Orders {
    signals: [unix::Signal; 3],
    restart: Arc<Notify>,
}

impl Orders {
    fn new() -> io::Result<Orders> {
        let signals =
            [signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?, signal(SignalKind::hangup())?];
        Ok(Orders { signals, restart: Arc::default() })
    }

    async fn next(&mut self) -> Order {
        let [terminate, interrupt, hangup] = &mut self.signals;
        tokio::select! {
            _ = terminate.recv() => Order::Stop,
            _ = interrupt.recv() => Order::Stop,
            _ = hangup.recv() => Order::Reload,
            () = self.restart.notified() => Order::Restart,
        }
    }
}

struct Runner<'a> {
    program: PathBuf,
    reports: &'a watch::Sender<Report>,
    was_ready: bool,
}

struct Ending {
    status: ExitStatus,
    reached: Reached,
    order: Option<Order>,
    /// The end of its standard error.
    output: String,
}

impl Runner<'_> {
    async fn run(&mut self, orders: &mut Orders, time_to_stop: Duration) -> Outcome<Ending> {
        let mut command = Command::new(&self.program);
        command.args(["run", "--supervised", if self.was_ready { "again" } else { "first" }]);
        command.args(std::env::args_os().skip(2)).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut node = command.spawn().map_err(|error| {
            tracing::error!("cannot run {}: {error}", self.program.display());
            Failure::new(format_args!("cannot run {}: {error}", self.program.display()))
        })?;
        let output = tokio::spawn(keep_output(node.stderr.take().expect("it is piped")));
        let mut news = BufReader::new(node.stdout.take().expect("it is piped")).lines();
        self.reports.send_modify(|report| {
            (report.state, report.held_up_by) = (State::Starting, None);
            report.runs += 1;
        });
        let (mut reached, mut order) = (Reached::Nothing, None);
        let mut deadline = std::pin::pin!(sleep(Duration::MAX));
        let status = loop {
            tokio::select! {
                biased;
                Ok(Some(line)) = news.next_line() => self.hear(&line, &mut reached, order.is_some()),
                status = node.wait() => break status?,
                given = orders.next() => match (given, order) {
                    // Until it is ready it may have no handler, and it is reading the flow anyway.
                    (Order::Reload, None) if reached == Reached::Ready => send(&node, Signal::HUP),
                    (Order::Reload, _) | (Order::Restart, Some(_)) => {}
                    (Order::Stop, Some(_)) => order = Some(Order::Stop),
                    (_, None) => {
                        order = Some(given);
                        self.reports.send_modify(|report| report.state = State::Stopping);
                        [Signal::TERM, Signal::CONT].into_iter().for_each(|signal| send(&node, signal));
                        deadline.set(sleep(time_to_stop));
                    }
                },
                () = &mut deadline => {
                    tracing::warn!("the node did not stop within {time_to_stop:?}, so it is killed");
                    send(&node, Signal::KILL);
                    deadline.set(sleep(Duration::MAX));
                }
            }
        };
        // A program that the node started may still hold the pipe.
        let output = timeout(Duration::from_secs(1), output).await.ok().and_then(Result::ok).unwrap_or_default();
        Ok(Ending { status, reached, order, output })
    }

    fn hear(&mut self, line: &str, reached: &mut Reached, is_stopping: bool) {
        if line == OPEN {
            *reached = Reached::Storage;
        } else if line == READY && !is_stopping {
            (*reached, self.was_ready) = (Reached::Ready, true);
            self.reports.send_modify(|report| report.state = State::Running);
        } else if let Some(cause) = line.strip_prefix(STATUS) {
            self.reports.send_modify(|report| report.held_up_by = (!cause.is_empty()).then(|| cause.into()));
        }
    }
}

impl Ending {
    fn failure(&self) -> Failure {
        let said: Vec<_> = self.output.lines().map(|line| line.strip_prefix("penstock: ").unwrap_or(line)).collect();
        let message = format!("the node did not start ({})\n{}", self.status, said.join("\n")).trim_end().into();
        Failure { code: if self.status.code() == Some(2) { 2 } else { 1 }, message }
    }
}

/// A child that has not been waited for keeps its id.
fn send(node: &Child, signal: Signal) {
    if let Some(id) = node.id().and_then(|id| Pid::from_raw(id as i32)) {
        let _ = kill_process(id, signal);
    }
}

/// The node logs by itself. What comes here is a refusal or a panic.
async fn keep_output(pipe: ChildStderr) -> String {
    const MOST_BYTES: usize = 64 << 10;
    let (mut lines, mut kept) = (BufReader::new(pipe).split(b'\n'), String::new());
    while let Ok(Some(line)) = lines.next_segment().await {
        let line = String::from_utf8_lossy(&line);
        tracing::error!("{line}");
        kept.extend([&line, "\n"]);
        kept.drain(..kept.ceil_char_boundary(kept.len().saturating_sub(MOST_BYTES)));
    }
    kept
}

/// It must come before any other thread, since it changes the umask for a moment.
fn listen(data: &Path) -> io::Result<UnixListener> {
    let directory = SocketPath::of(data)?;
    let _ = std::fs::remove_file(directory.named(SOCKET));
    let usual = umask(Mode::from_raw_mode(0o177));
    let listener = UnixListener::bind(directory.named(SOCKET));
    umask(usual);
    listener
}

async fn serve(listener: UnixListener, reports: watch::Sender<Report>, restart: Arc<Notify>) {
    loop {
        let Ok((mut client, _)) = listener.accept().await else {
            sleep(Duration::from_millis(100)).await;
            continue;
        };
        let (reports, restart) = (reports.subscribe(), restart.clone());
        tokio::spawn(async move {
            let request = client.read_u8().await?;
            // The first report is from before the restart, so that the client can tell the next run from this one.
            let before = reports.borrow().clone();
            say(&mut client, &before).await?;
            if request == Request::Restart as u8 {
                restart.notify_one();
                inform(client, reports).await?;
            }
            io::Result::Ok(())
        });
    }
}

/// Reports until the client has gone or there is no more to say.
async fn inform(mut client: UnixStream, mut reports: watch::Receiver<Report>) -> io::Result<()> {
    loop {
        let report = reports.borrow_and_update().clone();
        say(&mut client, &report).await?;
        if matches!(report.state, State::Ended { .. }) {
            return Ok(());
        }
        tokio::select! {
            _ = client.read_u8() => return Ok(()),
            _ = reports.changed() => {}
        }
    }
}

async fn say(client: &mut UnixStream, report: &Report) -> io::Result<()> {
    client.write_all((serde_json::to_string(report)? + "\n").as_bytes()).await
}
