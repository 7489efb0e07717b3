//! Asking from any thread.

use crate::{
    Archived, Claim, Cursor, Details, Direction, Error, Event, Found, Lineage, Progress, Queries, Query, Result, State,
    Wanted,
};
use async_channel::{Receiver, Sender};
use async_lock::Semaphore;
use futures_lite::FutureExt;
use penstock_engine::{Catalog, Uuids, runtime};
use penstock_storage::{Host, Node, Task};
use std::panic::AssertUnwindSafe;
use std::rc::Rc;
use std::sync::{Arc, Mutex, PoisonError};

/// Each method is that of [`Queries`], run on a thread of low priority that starts on first use and ends with the
/// last clone of this. Dropping a future cancels its work.
#[derive(Clone)]
pub struct Provenance {
    node: Arc<Node>,
    jobs: Arc<Mutex<Option<Sender<Job>>>>,
}

/// Content on its way out of the archive.
pub struct Download {
    pub size: u64,
    provenance: Provenance,
    first: Option<Vec<u8>>,
    /// `None` after a read that failed or was cancelled.
    claim: Option<Claim>,
}

type Job = Box<dyn FnOnce(Rc<Desk>) -> Task<'static> + Send>;

struct Desk {
    queries: Queries,
    following: Queries,
    /// These bound the memory, and keep long searches from holding up short questions.
    searches: Semaphore,
    lookups: Semaphore,
}

impl Provenance {
    pub fn new(node: Arc<Node>) -> Provenance {
        Provenance { node, jobs: Arc::default() }
    }

    /// One that works on a given host, and starts no thread. A simulated disk can be reached in no other way.
    pub fn on(host: Rc<dyn Host>, node: Arc<Node>) -> Provenance {
        let (sender, jobs) = async_channel::unbounded();
        host.clone().spawn(Box::pin(serve(host, node.clone(), Inbox(jobs))));
        Provenance { node, jobs: Arc::new(Some(sender).into()) }
    }

    pub fn uuids(&self) -> Uuids {
        Uuids::of(&self.node)
    }

    /// The names of all that has ever run.
    pub async fn catalog(&self) -> Result<Catalog> {
        self.look_up(async |queries| Ok(Catalog::load(&queries.node, &*queries.host).await)).await
    }

    pub async fn search(&self, query: Query, progress: Progress) -> Result<Found> {
        self.ask(async move |desk| {
            let _turn = desk.searches.acquire().await;
            desk.queries.search(&query, &progress).await
        })
        .await
    }

    pub async fn event(&self, id: u64) -> Result<Details> {
        self.look_up(async move |queries| queries.event(id).await).await
    }

    pub async fn earlier(&self, state: &State) -> Result<Option<State>> {
        let (flowfile, version) = (state.flowfile, state.version);
        let Some(version) = version.checked_sub(1) else { return Ok(None) };
        self.look_up(async move |queries| queries.state_at(flowfile, version).await.map(Some)).await
    }

    pub async fn describe(&self, events: Vec<Event>) -> Result<Vec<Details>> {
        self.look_up(async move |queries| queries.describe_all(&events).await).await
    }

    pub async fn lineage(&self, flowfiles: Vec<u64>, direction: Direction, limit: usize) -> Result<Lineage> {
        self.look_up(async move |queries| queries.lineage(&flowfiles, direction, limit).await).await
    }

    pub async fn claim(&self, content: Archived) -> Result<Claim> {
        self.look_up(async move |queries| queries.claim(content).await).await
    }

    /// It fails here, and not later, if the start of the content is gone.
    pub async fn content(&self, content: Archived) -> Result<Download> {
        let claim = Some(self.claim(content).await?);
        let mut download = Download { size: content.size, provenance: self.clone(), first: None, claim };
        download.first = download.next().await?;
        Ok(download)
    }

    pub async fn end(&self) -> Result<Cursor> {
        self.ask(async |desk| desk.following.end().await).await
    }

    pub async fn has_lapsed(&self, cursor: Cursor) -> Result<bool> {
        self.ask(async move |desk| desk.following.has_lapsed(&cursor).await).await
    }

    pub async fn tail(&self, cursor: Cursor, limit: usize, wanted: Wanted) -> Result<(Vec<Details>, Cursor)> {
        self.ask(async move |desk| desk.following.tail(cursor, limit, &wanted).await).await
    }

    async fn look_up<T: Send + 'static>(
        &self,
        work: impl AsyncFnOnce(&Queries) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.ask(async move |desk| {
            let _turn = desk.lookups.acquire().await;
            work(&desk.queries).await
        })
        .await
    }

    async fn ask<T: Send + 'static>(&self, work: impl AsyncFnOnce(&Desk) -> Result<T> + Send + 'static) -> Result<T> {
        let (reply, answer) = async_channel::bounded(1);
        self.submit(Box::new(move |desk| {
            Box::pin(async move {
                // A panic would end the executor. As it is, it only drops the reply.
                let answering = async {
                    if let Ok(answer) = AssertUnwindSafe(work(&desk)).catch_unwind().await {
                        let _ = reply.try_send(answer);
                    }
                };
                reply.closed().or(answering).await;
            })
        }))?;
        answer.recv().await.unwrap_or(Err(Error::Thread))
    }

    fn submit(&self, job: Job) -> Result<()> {
        let mut jobs = self.jobs.lock().unwrap_or_else(PoisonError::into_inner);
        if jobs.as_ref().is_none_or(Sender::is_closed) {
            let ((sender, receiver), node) = (async_channel::unbounded(), self.node.clone());
            let inbox = Inbox(receiver);
            runtime::spawn_lowly("provenance", async move |host| serve(host, node, inbox).await)
                .map_err(|_| Error::Thread)?;
            *jobs = Some(sender);
        }
        jobs.as_ref().and_then(|jobs| jobs.try_send(job).ok()).ok_or(Error::Thread)
    }
}

impl Download {
    /// The next stretch, whose checksum holds. `None` at the end.
    pub async fn next(&mut self) -> Result<Option<Vec<u8>>> {
        if self.first.is_some() {
            return Ok(self.first.take());
        }
        let mut claim = self.claim.take().ok_or(Error::NoContent)?;
        let (bytes, claim) = self.provenance.look_up(async move |it| Ok((it.read(&mut claim).await?, claim))).await?;
        self.claim = Some(claim);
        Ok(bytes)
    }
}

/// If the thread cannot start, this drops the jobs that were sent to it, so that their askers do not wait for ever.
struct Inbox(Receiver<Job>);

impl Drop for Inbox {
    fn drop(&mut self) {
        self.0.close();
        while self.0.try_recv().is_ok() {}
    }
}

async fn serve(host: Rc<dyn Host>, node: Arc<Node>, inbox: Inbox) {
    let (queries, following) = (Queries::new(host.clone(), node.clone()), Queries::unpaced(host.clone(), node));
    let desk = Rc::new(Desk { queries, following, searches: Semaphore::new(2), lookups: Semaphore::new(2) });
    while let Ok(job) = inbox.0.recv().await {
        host.spawn(job(desk.clone()));
    }
}
