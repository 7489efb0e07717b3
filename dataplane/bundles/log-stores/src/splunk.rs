use penstock_api::{
    Attribute, Charset, Choice, Component, Context, Error, Event, Expr, Fault, FlowFile, FromText, Port, Processor,
    Relationship, Result, Secret, Service,
};
use penstock_tls::SslContext;
use penstock_web::{Address, Body, Client, HeaderMap, Method, Request, Timeouts, Url, set_header};
use serde::Deserialize;
use std::time::Duration;

/// Posts each FlowFile's content to the raw endpoint of Splunk's HTTP Event Collector.
///
/// While the collector is away or busy, FlowFiles stay queued. `success` means that it has taken the event, which is
/// before the event is indexed.
#[derive(Component)]
#[component(
    name = "PutSplunkHTTP",
    nifi = "org.apache.nifi.processors.splunk.PutSplunkHTTP",
    calls_out,
    check = Self::check
)]
#[unsupported("Security Protocol", unless = ["TLSv1_2", "TLSv1.2"], because = "only TLS 1.2 and 1.3 are spoken")]
#[unsupported("Username", because = "the collector takes only a token")]
#[unsupported("Password", because = "set the token instead")]
#[tuning("Owner", because = "the collector has no namespaces")]
pub struct PutSplunkHttp {
    /// Whether to use TLS.
    #[property("Scheme", default = "https")]
    scheme: Scheme,
    /// The collector's name or address.
    #[property("Hostname", default = "localhost", expression = Environment)]
    hostname: String,
    /// Its port.
    #[property("HTTP Event Collector Port", was = "Port", default = "8088", expression = Environment)]
    port: Port,
    /// The token, with or without `Splunk ` before it.
    #[property("HTTP Event Collector Token", was = "Token", expression = Environment)]
    token: Secret,
    /// The channel, which is a GUID.
    #[property("Splunk Request Channel", was = "request-channel", expression = Environment)]
    channel: String,
    /// Whom to trust, if not the system's authorities, and the key to show.
    #[property("SSL Context Service")]
    tls: Option<Service<SslContext>>,
    /// The event's source.
    #[property("Source", was = "source", default = "")]
    source: Expr,
    /// Its source type.
    #[property("Source Type", was = "source-type", default = "")]
    source_type: Expr,
    /// Its host.
    #[property("Host", was = "host", default = "")]
    host: Expr,
    /// Its index.
    #[property("Index", was = "index", default = "")]
    index: Expr,
    /// The request's Content-Type.
    #[property("Content Type", was = "content-type", default = "${mime.type}")]
    content_type: Expr,
    /// The content's character set. Any but UTF-8 is converted to that, for content of up to 64 MB.
    #[property("Character Set", was = "character-set", default = "UTF-8")]
    charset: Expr<Charset>,
    /// FlowFiles that the collector has taken.
    success: Relationship,
    /// FlowFiles that it has refused, penalized.
    #[relationship(failure)]
    failure: Relationship,
    /// The HTTP status.
    #[writes("splunk.status.code")]
    status: Attribute,
    /// Splunk's code, which is 0 for success.
    #[writes("splunk.response.code")]
    code: Attribute,
    /// The id with which to ask whether it is indexed, if the token has acknowledgements.
    #[writes("splunk.acknowledgement.id")]
    acknowledgement: Attribute,
    /// When the collector answered, in milliseconds since 1970.
    #[writes("splunk.responded.at")]
    responded: Attribute,
    #[state]
    collector: Option<(Client, Url, HeaderMap)>,
}

#[derive(Choice, Clone, Copy, PartialEq)]
enum Scheme {
    /// With TLS.
    #[choice("https")]
    Https,
    /// Without.
    #[choice("http")]
    Http,
    /// With TLS if there is an SSL Context Service, as in MiNiFi C++.
    #[choice("auto")]
    Auto,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Answer {
    code: Option<i64>,
    text: String,
    ack_id: Option<u64>,
}

impl Processor for PutSplunkHttp {
    async fn process(&self, file: &mut FlowFile, cx: &Context) -> Result<Relationship> {
        let (client, url, headers) = self.collector.as_ref().expect("made by the check");
        let mut request = Request::new(Method::POST, url.clone());
        *request.headers_mut() = headers.clone();
        set_header(request.headers_mut(), "content-type", &self.content_type.text(file)?)?;
        let fields =
            [("source", &self.source), ("sourcetype", &self.source_type), ("host", &self.host), ("index", &self.index)];
        for (name, value) in fields {
            let value = value.text(file)?;
            if !value.is_empty() {
                request.url_mut().query_pairs_mut().append_pair(name, &value);
            }
        }
        let (uri, body) = (request.url().to_string(), self.body(file).await?);
        let later = |error: Error| {
            cx.back_off();
            if error.is_data() { Error::retry(error) } else { error }
        };
        let mut reply = client.send(request, body, cx).await.map_err(later)?;
        if reply.is_transient() {
            return Err(later(Error::data(reply.complaint(cx).await)));
        }
        let answer: Answer = serde_json::from_slice(&reply.bytes(cx).await.map_err(later)?).unwrap_or_default();
        file.set_number(self.status, reply.status).set_number(self.responded, cx.wall_ms());
        if let Some(code) = answer.code {
            file.set_number(self.code, code);
        }
        if !reply.is_success() || answer.code != Some(0) {
            cx.error(format_args!(
                "FlowFile {}: the collector answered {}: {:?}",
                file.penalize().uuid(),
                reply.status,
                answer.text
            ));
            return Ok(self.failure);
        }
        if let Some(id) = answer.ack_id {
            file.set_number(self.acknowledgement, id);
        }
        file.report(Event::Send, uri);
        Ok(self.success)
    }
}

impl PutSplunkHttp {
    fn check(&mut self) -> Result<(), Fault> {
        const TIMEOUTS: Timeouts = Timeouts { connect: Duration::from_secs(10), silence: Duration::from_secs(30) };
        let is_plain = self.scheme == Scheme::Http || (self.scheme == Scheme::Auto && self.tls.is_none());
        // MiNiFi C++ lets the name begin with a scheme.
        let server = match self.hostname.trim() {
            whole if whole.contains("://") => whole.into(),
            name => format!("{}://{name}", if is_plain { "http" } else { "https" }),
        };
        let address = Address::from_text(&format!("{server}:{}", self.port.0));
        let url = address.map_err(|cause| Fault::invalid(cause).context("`Hostname`"))?.at("/services/collector/raw");
        let (mut headers, token) = (HeaderMap::new(), self.token.expose().trim().trim_start_matches("Splunk "));
        set_header(&mut headers, "authorization", &format!("Splunk {token}")).map_err(Fault::invalid)?;
        set_header(&mut headers, "x-splunk-request-channel", &self.channel).map_err(Fault::invalid)?;
        self.collector = Some((Client::new(self.tls.as_ref(), None, TIMEOUTS)?, url, headers));
        Ok(())
    }

    async fn body(&self, file: &FlowFile) -> Result<Body> {
        match self.charset.eval(file)? {
            charset if charset == Charset::UTF_8 => Ok(Body::Content(file.content().clone())),
            _ if file.size() > 64 << 20 => Err(Error::data("it has more than 64 MB, and is not in UTF-8")),
            charset => Ok(charset.decode(&file.content().bytes().await?).into_owned().into_bytes().into()),
        }
    }
}
