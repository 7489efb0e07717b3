//! What the tasks share: their properties, and getting a report to its destination.

use crate::random_uuid;
use futures_lite::future::or;
use penstock_api::{Choice, Error, FromText, Reporter, Result};
use penstock_site_to_site::memory::{FlowFile, Memory};
use penstock_site_to_site::runtime::Tokio;
use penstock_site_to_site::{Context, Limits, NodeId, Target, Tls, nifi, quic};
use penstock_tls::SslContext;
use serde_json::Value;
use std::cell::Cell;
use std::rc::Rc;
use std::time::Duration;
use tokio::task::AbortHandle;

/// Declares a task with the shared properties before its own, and gives it `send`.
macro_rules! site_to_site_task {
    ($(#[$($attribute:tt)*])* pub struct $name:ident { $($fields:tt)* }) => {
        #[derive(penstock_api::Component)]
        $(#[$($attribute)*])*
        #[unsupported("Record Writer", was = "record-writer", because = "reports are JSON; convert them where they arrive")]
        #[unsupported("proxy-configuration-service", was = "Proxy Configuration Service", because = "dial the peer directly")]
        #[unsupported("s2s-http-proxy-hostname", because = "dial the peer directly")]
        #[unsupported("s2s-http-proxy-port")]
        #[unsupported("s2s-http-proxy-username")]
        #[unsupported("s2s-http-proxy-password")]
        pub struct $name {
            /// Where reports go: `quic://host:10443` for Penstock's protocol, or `https://host:8443/nifi` for NiFi's.
            /// Several, between commas, are nodes of one cluster.
            #[property("Destination URL", expression = Environment)]
            destination: $crate::courier::Destination,
            /// The public input port there.
            #[property("Input Port Name", expression = Environment)]
            port: String,
            /// The certificate to show, and whom to trust. Without one, the node's own certificate serves.
            #[property("SSL Context Service")]
            ssl: Option<penstock_api::Service<penstock_tls::SslContext>>,
            /// This node's address, for `actorHostname` and for links to content.
            #[property("Instance URL", default = "http://${hostname(true)}:8080/nifi", expression = Environment)]
            #[allow(dead_code, reason = "NiFi's bulletin reporter has it too, and no use for it")]
            instance: $crate::instance::InstanceUrl,
            /// Whether reports are compressed on the way.
            #[property("Compress Events", default = "true")]
            compresses: bool,
            /// How long the destination may be silent. A report that still fails after that long waits for the next run.
            #[property("Communications Timeout", default = "30 secs")]
            timeout: std::time::Duration,
            /// The most entries in one report.
            #[property("Batch Size", default = "1000")]
            batch: std::num::NonZero<usize>,
            /// Which of NiFi's protocols an `http` or `https` URL is reached with.
            #[property("Transport Protocol", was = "s2s-transport-protocol", default = "RAW")]
            protocol: $crate::courier::Protocol,
            /// Whether a field with no value is written as null, or left out.
            #[property("Include Null Values", was = "include-null-values", default = "false")]
            has_nulls: bool,
            /// The value of the `platform` field.
            #[property("Platform", default = "nifi", expression = Environment)]
            platform: String,
            #[state]
            link: Option<$crate::courier::Link>,
            $($fields)*
        }

        impl $name {
            /// Returns once the destination has the entries durably.
            async fn send(&mut self, cx: &penstock_api::Reporter, entries: Vec<serde_json::Value>) -> penstock_api::Result<()> {
                let link = match self.link.take() {
                    Some(link) => link,
                    None => {
                        let mut target = self.destination.target(cx, &self.port, self.protocol, self.ssl.as_deref())?;
                        target.set_compress(self.compresses);
                        $crate::courier::Link::open(cx, target, self.timeout)
                    }
                };
                link.send($crate::courier::pack(cx, entries, self.has_nulls)).await?;
                self.link = Some(link);
                Ok(())
            }
        }
    };
}
pub(crate) use site_to_site_task;

#[derive(Choice, Clone, Copy)]
pub enum Protocol {
    /// A socket of its own.
    #[choice("RAW")]
    Raw,
    /// The port of the URL.
    #[choice("HTTP")]
    Http,
}

/// One or more URLs of the same kind.
pub struct Destination(Vec<String>);

impl FromText for Destination {
    fn from_text(text: &str) -> Result<Destination, String> {
        let urls: Vec<String> = text.split(',').map(str::trim).filter(|it| !it.is_empty()).map(Into::into).collect();
        let is_quic = |url: &String| url.starts_with("quic://") && quic::Remote::check(url).is_ok();
        match !urls.is_empty() && (urls.iter().all(is_quic) || urls.iter().all(|it| nifi::Remote::check(it).is_ok())) {
            true => Ok(Destination(urls)),
            false => Err(format!("`{text}` is not a URL such as `https://host:8443/nifi` or `quic://host:10443`")),
        }
    }
}

impl Destination {
    pub fn target(&self, cx: &Reporter, port: &str, protocol: Protocol, ssl: Option<&SslContext>) -> Result<Target> {
        let own = || cx.node().certificate()?.downcast_ref::<Tls>().cloned();
        let tls = ssl.map(|ssl| Tls::dialling(ssl.client_config())).or_else(own);
        let protocol = if let Protocol::Raw = protocol { nifi::Protocol::Raw } else { nifi::Protocol::Http };
        let advise = |error| Error::retry(format_args!("{error}: set `SSL Context Service`, or start with --cert"));
        Ok(match Target::parse(&self.0[0], port, protocol, tls).map_err(advise)? {
            Target::Penstock(remote) => Target::Penstock(quic::Remote { peers: self.0.clone(), ..remote }),
            Target::Nifi(remote) => Target::Nifi(nifi::Remote { urls: self.0.clone(), ..remote }),
        })
    }
}

/// It stays connected between runs.
pub struct Link {
    outbox: Memory,
    /// The last, since the report that is being sent was begun.
    failure: Rc<Cell<Option<String>>>,
    timeout: Duration,
    pushing: AbortHandle,
}

impl Link {
    pub fn open(cx: &Reporter, target: Target, timeout: Duration) -> Link {
        let (outbox, failure) = (Memory::default(), Rc::new(Cell::new(None)));
        let (source, noted, cx) = (outbox.clone(), failure.clone(), cx.clone());
        let report = move |peer: &str, error: &penstock_site_to_site::Error| {
            cx.warn(format_args!("{peer}: {error}"));
            noted.set(Some(format!("{peer}: {error}")));
        };
        let timeout = timeout.max(Duration::from_millis(100));
        let context =
            Context { limits: Limits { timeout, ..Limits::default() }, report: Rc::new(report), ..Context::new(Tokio) };
        let pushing = tokio::task::spawn_local(async move { target.push(&context, NodeId::random(), &source).await });
        Link { outbox, failure, timeout, pushing: pushing.abort_handle() }
    }

    /// A destination that is only slow, or full, is waited for. After an error the link must be dropped.
    pub async fn send(&self, report: FlowFile) -> Result<()> {
        self.failure.take();
        let giving_up = async {
            loop {
                tokio::time::sleep(self.timeout).await;
                if let Some(failure) = self.failure.take() {
                    return Err(Error::retry(format_args!("a report could not be sent: {failure}")));
                }
            }
        };
        let sending = async {
            self.outbox.send(report).await;
            Ok(())
        };
        or(sending, giving_up).await
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        self.pushing.abort();
    }
}

pub fn pack(cx: &Reporter, mut entries: Vec<Value>, has_nulls: bool) -> FlowFile {
    if !has_nulls {
        entries.iter_mut().for_each(drop_nulls);
    }
    let (task, transaction) = (cx.part(), random_uuid());
    let attributes = [
        ("uuid", &*transaction),
        ("reporting.task.transaction.id", &transaction),
        ("reporting.task.name", &task.name),
        ("reporting.task.uuid", &task.id),
        ("reporting.task.type", &task.type_name),
        ("mime.type", "application/json"),
    ];
    FlowFile { attributes: attributes.into_iter().collect(), content: Value::from(entries).to_string().into(), uuid: 0 }
}

fn drop_nulls(value: &mut Value) {
    if let Value::Object(map) = value {
        map.retain(|_, value| !value.is_null());
        map.values_mut().for_each(drop_nulls);
    }
}
