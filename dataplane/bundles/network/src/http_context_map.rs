use crate::http::body::Outbound;
use crate::http::refusal::Refusal;
use hyper::Response;
use penstock_api::{Component, Context, ControllerService, Fault, Interfaces};
use std::collections::HashMap;
use std::num::NonZero;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Duration;
use tokio::sync::oneshot;

/// Keeps the requests that HandleHttpRequest has taken until HandleHttpResponse answers them.
///
/// A request does not outlive the process. After a restart, its FlowFile goes to HandleHttpResponse's `failure`.
#[derive(Component)]
#[component(nifi = "org.apache.nifi.http.StandardHttpContextMap")]
pub struct StandardHttpContextMap {
    /// While this many requests wait, further ones get 503.
    #[property("Maximum Outstanding Requests", default = "5000")]
    max_waiting: NonZero<usize>,
    /// A request that has waited this long gets 503.
    #[property("Request Expiration", default = "1 min")]
    expiration: Duration,
}

/// A request's id is its boot, its shard and its number there, so an answer from any shard finds its connection.
pub struct HttpContextMap {
    settings: StandardHttpContextMap,
    boot: String,
    waiting: AtomicUsize,
    shards: OnceLock<Vec<Mutex<Table>>>,
}

#[derive(Default)]
struct Table {
    issued: u64,
    requests: HashMap<u64, oneshot::Sender<Response<Outbound>>>,
}

/// A request's place in the map, until this is dropped.
pub struct Ticket<'a> {
    pub id: String,
    map: &'a HttpContextMap,
    place: (usize, u64),
    response: oneshot::Receiver<Response<Outbound>>,
}

impl ControllerService for StandardHttpContextMap {
    fn provide(self, _: &str, interfaces: &mut Interfaces) -> Result<(), Fault> {
        let boot = crate::token::unguessable()[19..].replace('-', "");
        interfaces.add(Arc::new(HttpContextMap { settings: self, boot, waiting: 0.into(), shards: OnceLock::new() }));
        Ok(())
    }
}

impl HttpContextMap {
    pub(crate) fn register(&self, cx: &Context) -> Result<Ticket<'_>, Refusal> {
        let has_room = |waiting| (waiting < self.settings.max_waiting.get()).then_some(waiting + 1);
        self.waiting
            .fetch_update(Relaxed, Relaxed, has_room)
            .map_err(|_| Refusal::unavailable("too many requests wait for answers"))?;
        self.shards.get_or_init(|| (0..cx.shards()).map(|_| Mutex::default()).collect());
        let (mut table, (sender, response)) = (self.table(cx.shard()).expect("each shard has one"), oneshot::channel());
        table.issued += 1;
        let (shard, number) = (cx.shard(), table.issued);
        table.requests.insert(number, sender);
        Ok(Ticket { id: format!("{}-{shard}-{number}", self.boot), map: self, place: (shard, number), response })
    }

    /// Says whether the request was still waiting.
    pub(crate) fn answer(&self, id: &str, response: Response<Outbound>) -> bool {
        let take = || {
            let (shard, number) = id.strip_prefix(&self.boot)?.strip_prefix('-')?.split_once('-')?;
            self.table(shard.parse().ok()?)?.requests.remove(&number.parse().ok()?)
        };
        take().is_some_and(|request| request.send(response).is_ok())
    }

    fn table(&self, shard: usize) -> Option<MutexGuard<'_, Table>> {
        Some(self.shards.get()?.get(shard)?.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

impl Ticket<'_> {
    pub async fn response(mut self, cx: &Context) -> Result<Response<Outbound>, Refusal> {
        match cx.unless_stopped(cx.within(self.map.settings.expiration, &mut self.response)).await {
            Some(Some(Ok(response))) => Ok(response),
            Some(_) => {
                cx.warn("a request was not answered within `Request Expiration`");
                Err(Refusal::unavailable("the flow did not answer in time"))
            }
            None => Err(Refusal::unavailable("the listener is stopping")),
        }
    }
}

impl Drop for Ticket<'_> {
    fn drop(&mut self) {
        self.map.table(self.place.0).map(|mut table| table.requests.remove(&self.place.1));
        self.map.waiting.fetch_sub(1, Relaxed);
    }
}
