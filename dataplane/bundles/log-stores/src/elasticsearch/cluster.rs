//! Sends bulk requests, and sends again what a busy cluster has turned away.

use flate2::Compression;
use flate2::write::GzEncoder;
use penstock_api::{Context, Dynamic, Error, Expr, FlowFile, Result};
use penstock_web::{Address, Client, HeaderMap, Method, Request, Url, set_header};
use serde::Deserialize;
use serde_json::Value;
use std::collections::BTreeMap;
use std::io::Write;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

pub struct Cluster {
    pub client: Client,
    pub hosts: Vec<Address>,
    /// Empty, or beginning with `/`.
    pub prefix: String,
    pub headers: HeaderMap,
    pub prunes: bool,
    pub compresses: bool,
    /// Counts the failures, so that each leads on to the next host.
    pub turn: AtomicUsize,
}

/// What the documents of one request have in common.
#[derive(Clone, PartialEq)]
pub struct Target {
    parameters: Vec<(String, String)>,
    headers: HeaderMap,
    forgives_absence: bool,
}

#[derive(Clone)]
pub struct Failure {
    pub message: String,
    /// Whether the cluster was away or busy.
    pub may_pass: bool,
}

pub enum Verdict {
    Taken,
    /// With what the cluster has said.
    Refused(Value),
    Failed(Failure),
}

#[derive(Deserialize)]
struct Answer {
    items: Vec<BTreeMap<String, Value>>,
}

pub const MEMBER_PREFIX: &str = "BULK:";

impl Target {
    pub fn new(extras: &Dynamic<Expr>, forgives_absence: bool, file: &FlowFile) -> Result<Target> {
        let mut target = Target { parameters: vec![], headers: HeaderMap::new(), forgives_absence };
        for (name, value) in extras.iter().filter(|(name, _)| !name.starts_with(MEMBER_PREFIX)) {
            match (name.strip_prefix("HEADER:"), value.eval(file)?) {
                (_, value) if value.is_empty() => {}
                (Some(header), value) => set_header(&mut target.headers, header.trim(), &value)?,
                (None, value) => target.parameters.push((name.clone(), value)),
            }
        }
        Ok(target)
    }
}

impl Failure {
    /// One that is a FlowFile's own fault. An error from storage is passed on.
    pub fn of(error: Error) -> Result<Failure> {
        if error.is_data() { Ok(Failure { message: error.to_string(), may_pass: false }) } else { Err(error) }
    }

    fn passing(message: impl ToString) -> Failure {
        Failure { message: message.to_string(), may_pass: true }
    }
}

impl Cluster {
    /// The transit URI of an index.
    pub fn uri(&self, index: &str) -> String {
        let mut url = self.url("");
        url.path_segments_mut().expect("HTTP has paths").pop_if_empty().push(index);
        url.into()
    }

    /// Gives a verdict for each action, in their order.
    pub async fn bulk(&self, actions: &[Vec<u8>], target: &Target, cx: &Context) -> Vec<Verdict> {
        let mut verdicts: Vec<_> = actions.iter().map(|_| Verdict::Taken).collect();
        let (mut open, mut pauses_ms): (Vec<usize>, _) =
            ((0..actions.len()).collect(), [50, 200, 500, 1000].into_iter());
        while !open.is_empty() {
            let body = open.iter().map(|place| &actions[*place][..]).collect::<Vec<_>>().concat();
            match self.post(body, open.len(), target, cx).await {
                Ok(items) => open.iter().zip(items).for_each(|(place, item)| verdicts[*place] = judge(item, target)),
                Err(failure) => {
                    self.turn.fetch_add(failure.may_pass.into(), Relaxed);
                    open.iter().for_each(|place| verdicts[*place] = Verdict::Failed(failure.clone()));
                }
            }
            open.retain(|place| matches!(verdicts[*place], Verdict::Failed(Failure { may_pass: true, .. })));
            match pauses_ms.next().filter(|_| !open.is_empty()) {
                Some(ms) if cx.pause(Duration::from_millis(ms + cx.random() % ms)).await => {}
                _ => break,
            }
        }
        verdicts
    }

    fn url(&self, path: &str) -> Url {
        self.hosts[self.turn.load(Relaxed) % self.hosts.len()].at(&format!("{}{path}", self.prefix))
    }

    async fn post(
        &self,
        mut body: Vec<u8>,
        count: usize,
        target: &Target,
        cx: &Context,
    ) -> Result<Vec<Value>, Failure> {
        let mut request = Request::new(Method::POST, self.url("/_bulk"));
        if !target.parameters.is_empty() {
            request.url_mut().query_pairs_mut().extend_pairs(&target.parameters);
        }
        request.headers_mut().extend(self.headers.clone());
        request.headers_mut().extend(target.headers.clone());
        if self.compresses {
            let mut gzip = GzEncoder::new(vec![], Compression::fast());
            body = cx.blocking(move || gzip.write_all(&body).and(gzip.finish())).await.map_err(Failure::passing)?;
        }
        let mut reply = self.client.send(request, body.into(), cx).await.map_err(Failure::passing)?;
        if !reply.is_success() {
            return Err(Failure { message: reply.complaint(cx).await, may_pass: reply.is_transient() });
        }
        let answer = reply.bytes(cx).await.map_err(Failure::passing)?;
        let answer = cx.blocking(move || serde_json::from_slice::<Answer>(&answer)).await;
        let items: Vec<_> =
            answer.into_iter().flat_map(|it| it.items).filter_map(|item| item.into_values().next()).collect();
        match items.len() == count && items.iter().all(|item| item["status"].is_u64()) {
            true => Ok(items),
            false => Err(Failure { message: "the answer lacks the status of some documents".into(), may_pass: false }),
        }
    }
}

fn judge(item: Value, target: &Target) -> Verdict {
    let is_missed = !target.forgives_absence && item["result"] == "not_found";
    match item["status"].as_u64() {
        Some(429 | 502..=504) => Verdict::Failed(Failure::passing(format!("the cluster is busy: {}", item["error"]))),
        _ if is_missed || item.get("error").is_some() => Verdict::Refused(item),
        _ => Verdict::Taken,
    }
}
