//! A component's workers, one for each of its Concurrent Tasks that is needed, and what they are fed.
//!
//! A FlowFile that a worker dies on becomes a suspect, and is tried again alone. It is blamed only if it kills a worker
//! that has done nothing else, so neither a leak nor a neighbour can send it to `failure`.

use crate::installation;
use crate::process::{Launch, Process};
use crate::protocol::PIECE_BYTES;
use crate::turn::Turn;
use crate::values::{Secrets, Values};
use penstock_api::{Context, DataSize, Driver, Error, FlowFile, Relationship, Result, Service, Session};
use penstock_record::{RecordReader, RecordWriter};
use serde_json::{Value, json};
use std::cell::{Cell, RefCell};
use std::collections::HashSet;
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

const MOST_FILES: usize = 256;

#[derive(Clone)]
pub struct Crew(pub Arc<Job>);

/// All that a component's settings say.
pub struct Job {
    pub interpreter: Interpreter,
    /// `source` or `script`, and where that is.
    pub code: (&'static str, Value),
    pub values: Values,
    pub relationships: Vec<(String, Relationship)>,
    pub limits: Limits,
    pub records: Option<(Service<dyn RecordReader>, Service<dyn RecordWriter>)>,
}

#[derive(Clone)]
pub enum Interpreter {
    At(PathBuf),
    /// That of an environment with these dependencies, which is made at the start.
    With(Vec<String>),
}

pub struct Limits {
    pub timeout: Duration,
    pub memory: DataSize,
}

/// One run of the component.
pub struct Shift {
    pub cx: Context,
    pub job: Arc<Job>,
    pub secrets: Secrets,
    /// A turn that uses the state holds it until it has committed.
    pub state: Arc<tokio::sync::Mutex<()>>,
    /// By their ids.
    pub suspects: RefCell<HashSet<u64>>,
    python: PathBuf,
    idle: RefCell<Vec<Worker>>,
    batch_size: Cell<usize>,
}

struct Worker {
    process: Process,
    /// Its resident memory after its first batch, by when it has loaded what it needs.
    settled_bytes: Option<u64>,
}

impl Job {
    pub fn is_script(&self) -> bool {
        self.code.0 == "script"
    }

    pub fn relationship(&self, name: &str) -> Option<Relationship> {
        self.relationships.iter().find(|known| known.0 == name).map(|known| known.1)
    }
}

impl Driver for Crew {
    async fn run(&self, cx: &Context) -> Result<()> {
        let python = match self.0.interpreter.clone() {
            Interpreter::At(python) => python,
            Interpreter::With(listed) => {
                let made = cx.offload(async move { installation::environment("ExecuteScript", &listed, None).await });
                let Some(made) = cx.unless_stopped(made).await else { return Ok(()) };
                made.map_err(Error::retry)?
            }
        };
        let shift = Rc::new(Shift {
            cx: cx.clone(),
            job: self.0.clone(),
            secrets: self.0.values.secrets(),
            state: Arc::default(),
            suspects: RefCell::default(),
            python,
            idle: RefCell::default(),
            batch_size: Cell::new(1),
        });
        let Some(first) = cx.unless_stopped(shift.hire()).await.transpose()? else { return Ok(()) };
        shift.idle.borrow_mut().push(first);
        while let Some(permit) = cx.unless_stopped(cx.permit()).await {
            let Some(mut session) = shift.next_session().await else { break };
            let (files, shift) = (shift.take(&mut session), shift.clone());
            if files.is_empty() && cx.has_upstream() {
                session.commit().await?;
                continue;
            }
            cx.spawn(async move {
                let outcome = shift.work(session, files).await.inspect_err(|_| shift.cx.back_off());
                drop(permit);
                outcome
            });
        }
        let mut permits = vec![];
        while permits.len() < cx.concurrent_tasks() {
            permits.push(cx.permit().await);
        }
        for worker in shift.idle.take() {
            shift.dismiss(worker).await;
        }
        Ok(())
    }
}

impl Shift {
    async fn next_session(&self) -> Option<Session> {
        match self.cx.has_upstream() {
            true => self.cx.input(None).await,
            false if self.cx.scheduled().await => self.cx.begin().await.ok(),
            false => None,
        }
    }

    /// A script may ask for many FlowFiles at once. Otherwise a batch is about what a worker has lately got through.
    fn take(&self, session: &mut Session) -> Vec<FlowFile> {
        let most = match (self.job.is_script(), self.cx.is_paced()) {
            (true, is_paced) if is_paced || self.cx.concurrent_tasks() == 1 => MOST_FILES,
            (false, true) => 1,
            _ => self.batch_size.get(),
        };
        let (mut files, mut attribute_bytes) = (vec![], 0);
        while files.len() < most && attribute_bytes < PIECE_BYTES {
            let Some(file) = session.take() else { break };
            if self.suspects.borrow().contains(&file.id()) {
                if files.is_empty() {
                    files.push(file)
                } else {
                    session.requeue(file)
                }
                break;
            }
            attribute_bytes += file.attributes().iter().map(|(name, value)| name.len() + value.len()).sum::<usize>();
            files.push(file);
        }
        files
    }

    async fn work(&self, session: Session, files: Vec<FlowFile>) -> Result<()> {
        let idle = self.idle.borrow_mut().pop();
        let hired = async { if let Some(worker) = idle { Ok(worker) } else { self.hire().await } };
        let Some(worker) = self.cx.unless_stopped(hired).await.transpose()? else { return Ok(()) };
        session.flushed().await;
        let (offered, is_alone) = (files.len(), files.len() == 1 && self.suspects.borrow().contains(&files[0].id()));
        let mut turn = Turn::new(self, session, files);
        let process = match turn.run(worker.process).await {
            Ok(process) => process,
            Err(cause) => {
                self.batch_size.set(1);
                turn.mourn(&cause, is_alone && worker.settled_bytes.is_none());
                return turn.commit().await;
            }
        };
        let done = offered - turn.files_left();
        if done < offered || offered == self.batch_size.get() {
            self.batch_size.set(if done < offered { done } else { 2 * done }.clamp(1, MOST_FILES));
        }
        turn.commit().await?;

        let now = process.resident_bytes();
        let settled = worker.settled_bytes.unwrap_or(now);
        let worker = Worker { process, settled_bytes: Some(settled) };
        if now > settled.midpoint(self.job.limits.memory.0) {
            tracing::info!(component = self.cx.name(), "a worker has grown to {} MB, and is replaced", now >> 20);
            self.dismiss(worker).await;
        } else {
            self.idle.borrow_mut().push(worker);
        }
        Ok(())
    }

    async fn hire(&self) -> Result<Worker> {
        let (cx, job) = (&self.cx, &self.job);
        let launch = Launch::new(self.python.clone(), cx.name());
        let launch = Launch { memory: job.limits.memory, secrets: self.secrets.clone(), ..launch };
        let process = cx.blocking(move || Process::start(launch)).await.map_err(Error::retry)?;
        let order = json!({
            "order": "start", job.code.0: job.code.1, "values": job.values.to_json(), "id": cx.id(), "name": cx.name(),
            "is_debug": tracing::enabled!(tracing::Level::DEBUG),
        });
        let process = self.command(process, order).await.map_err(|error| error.context("it cannot start"))?;
        Ok(Worker { process, settled_bytes: None })
    }

    async fn dismiss(&self, worker: Worker) {
        if let Err(error) = self.command(worker.process, json!({ "order": "stop" })).await {
            self.cx.warn(error.context("it did not stop cleanly"));
        }
    }

    /// Gives an order that has no FlowFiles, and may change the state.
    async fn command(&self, mut process: Process, order: Value) -> Result<Process> {
        let mut turn = Turn::new(self, self.cx.session(), vec![]);
        process.send(&order, &[]);
        let process = turn.converse(process).await.map_err(Error::retry)?;
        turn.commit().await.map(|()| process)
    }
}
