use penstock_api::{
    Component, Context, Driver, Error, Event, Fault, FlowFile, FromText, List, Parked, Relationship, Result, Secret,
    Service, Session,
};
use penstock_record::json::write_string;
use penstock_tls::SslContext;
use penstock_web::{Address, Client, Method, ProxyConfiguration, Request, Timeouts, Url, authorization, set_header};
use serde_json::{Map, Value};
use std::num::NonZero;
use std::path::PathBuf;
use std::time::Duration;

/// Loki takes 4 MB in one message by default, and JSON's escapes need room.
const MAX_BATCH_BYTES: u64 = 1 << 20;
const MAX_LINE_BYTES: u64 = 16 << 20;

/// Pushes each FlowFile's content to Grafana Loki as one log line, in batches. It is MiNiFi C++'s.
///
/// A line's time is the start of its FlowFile's lineage. While Loki is away or busy, FlowFiles stay queued.
#[derive(Component)]
#[component(
    name = "PushGrafanaLokiREST",
    was = "org.apache.nifi.minifi.processors.PushGrafanaLokiREST",
    placement = OneShard,
    check = Self::check
)]
pub struct PushGrafanaLokiRest {
    /// Loki's address, such as `http://localhost:3100/`.
    #[property("Url")]
    address: Address,
    /// The stream's labels, such as `job=edge,site=oslo`.
    #[property("Stream Labels")]
    labels: List<Label>,
    /// The attributes that become a line's structured metadata.
    #[property("Log Line Metadata Attributes", default = "")]
    metadata: List,
    /// The tenant, for `X-Scope-OrgID`.
    #[property("Tenant ID", default = "")]
    tenant: String,
    /// The most lines in a batch, if there is no Log Line Batch Size. Zero is no limit. A batch also ends at 1 MB.
    #[property("Max Batch Size", default = "100")]
    most: usize,
    /// A batch waits until it has this many lines.
    #[property("Log Line Batch Size")]
    size: Option<NonZero<usize>>,
    /// A batch waits until it is full or this old. With neither this nor a size, it does not wait.
    #[property("Log Line Batch Wait")]
    wait: Option<Duration>,
    /// How long connecting may take.
    #[property("Connection Timeout", default = "5 s")]
    connect: Duration,
    /// How long Loki may be silent.
    #[property("Read Timeout", default = "15 s")]
    silence: Duration,
    /// Whom to trust, if not the system's authorities, and the key to show.
    #[property("SSL Context Service")]
    tls: Option<Service<SslContext>>,
    /// An HTTP proxy.
    #[property("Proxy Configuration Service")]
    proxy: Option<Service<ProxyConfiguration>>,
    /// The user, for Basic authentication.
    #[property("Username")]
    user: Option<String>,
    /// The user's password.
    #[property("Password", when = user.is_some(), required)]
    password: Option<Secret>,
    /// Without a user: a file with a bearer token. It is read for each batch.
    #[property("Bearer Token File")]
    token_file: Option<PathBuf>,
    /// FlowFiles that Loki has taken.
    success: Relationship,
    /// All FlowFiles of a batch that it has refused.
    #[relationship(failure)]
    _failure: Relationship,
    #[state]
    client: Option<Client>,
}

struct Label(String, String);

impl FromText for Label {
    fn from_text(text: &str) -> Result<Label, String> {
        let parts = text.split_once('=').map(|(name, value)| (name.trim(), value.trim()));
        let parts = parts.filter(|(name, value)| !name.is_empty() && !value.is_empty());
        parts
            .map(|(name, value)| Label(name.into(), value.into()))
            .ok_or_else(|| format!("`{text}` is not `name=value`"))
    }
}

impl Driver for PushGrafanaLokiRest {
    async fn run(&self, cx: &Context) -> Result<()> {
        let most = self.size.or(NonZero::new(self.most)).map_or(usize::MAX, NonZero::get);
        let (mut batch, mut bytes, mut due_at) = (Vec::<Parked>::new(), 0, None);
        while let Some(mut session) = cx.input(due_at).await {
            while batch.len() < most
                && bytes < MAX_BATCH_BYTES
                && let Some(file) = session.take()
            {
                if file.size() > MAX_LINE_BYTES {
                    session.conclude(file, Err(Error::data("it has more than 16 MB, which is too long for a line")));
                    continue;
                }
                // Each line also has its time and its metadata.
                bytes += file.size() + 64;
                batch.push(session.park(file));
                due_at = due_at.or(self.wait.map(|wait| cx.now() + wait));
            }
            let is_full = batch.len() == most || bytes >= MAX_BATCH_BYTES || cx.is_short_of_memory();
            let is_due = due_at.map_or(self.size.is_none(), |due_at| cx.now() >= due_at);
            if !batch.is_empty() && (is_full || is_due) {
                let files = batch.drain(..).map(|ticket| session.resume(ticket)).collect();
                (bytes, due_at) = (0, None);
                self.deliver(files, &mut session, cx).await?;
            }
            session.commit().await?;
        }
        Ok(())
    }
}

impl PushGrafanaLokiRest {
    fn check(&mut self) -> Result<(), Fault> {
        if self.labels.is_empty() {
            return Err(Fault::invalid("`Stream Labels` needs at least one label"));
        }
        let timeouts = Timeouts { connect: self.connect, silence: self.silence };
        self.client = Some(Client::new(self.tls.as_ref(), self.proxy.as_ref(), timeouts)?);
        Ok(())
    }

    async fn deliver(&self, batch: Vec<FlowFile>, session: &mut Session, cx: &Context) -> Result<()> {
        let labels: Map<_, _> =
            self.labels.iter().map(|Label(name, value)| (name.clone(), value.as_str().into())).collect();
        let mut body = format!(r#"{{"streams":[{{"stream":{},"values":["#, Value::Object(labels)).into_bytes();
        let (url, mut files) = (self.address.at("/loki/api/v1/push"), vec![]);
        for file in batch {
            match file.content().bytes().await {
                Ok(line) => self.append(files.push_mut(file), &line, &mut body)?,
                Err(error) => _ = session.conclude(file, Err(error.into())),
            }
            cx.breathe().await;
        }
        if files.is_empty() {
            return Ok(());
        }
        body.pop();
        body.extend(b"]}]}");
        session.flushed().await;
        match self.push(url.clone(), body, cx).await {
            Ok(refusal) => {
                for mut file in files {
                    file.report(Event::Send, url.as_str());
                    session
                        .conclude(file, refusal.as_ref().map_or(Ok(self.success), |refusal| Err(Error::data(refusal))));
                }
            }
            Err(error) => {
                cx.error(error.context(format_args!("{} lines stay queued", files.len())));
                files.into_iter().for_each(|file| session.requeue(file));
                cx.back_off();
            }
        }
        Ok(())
    }

    /// With a comma after it.
    fn append(&self, file: &FlowFile, line: &[u8], body: &mut Vec<u8>) -> Result<()> {
        // Loki keeps one of two equal lines with one time. So the nanoseconds differ, but not from try to try.
        body.extend(format!(r#"["{}{:06}","#, file.lineage_wall_ms(), file.id() % 1_000_000).bytes());
        write_string(&String::from_utf8_lossy(line), body);
        let known = |name: &String| Some((name.clone(), file.get(name.as_str())?.into()));
        let metadata: Map<_, _> = self.metadata.iter().filter_map(known).collect();
        if !metadata.is_empty() {
            body.push(b',');
            serde_json::to_writer(&mut *body, &metadata)?;
        }
        body.extend(b"],");
        Ok(())
    }

    /// Gives Loki's refusal, if there is one. An error may pass.
    async fn push(&self, url: Url, body: Vec<u8>, cx: &Context) -> Result<Option<String>> {
        let credentials = match (self.user.as_ref().zip(self.password.as_ref()), self.token_file.clone()) {
            (Some((user, password)), _) => authorization("Basic", user, password.expose()),
            (None, Some(path)) => {
                let token = cx.blocking(move || std::fs::read_to_string(path)).await;
                format!(
                    "Bearer {}",
                    token.map_err(|error| Error::from(error).context("reading the `Bearer Token File`"))?.trim()
                )
            }
            (None, None) => String::new(),
        };
        let mut request = Request::new(Method::POST, url);
        for (name, value) in
            [("content-type", "application/json"), ("x-scope-orgid", &self.tenant), ("authorization", &credentials)]
        {
            set_header(request.headers_mut(), name, value)?;
        }
        let mut reply = self.client.as_ref().expect("made by the check").send(request, body.into(), cx).await?;
        match reply.is_success() {
            true => Ok(None),
            false if reply.is_transient() => Err(Error::data(reply.complaint(cx).await)),
            false => Ok(Some(reply.complaint(cx).await)),
        }
    }
}
