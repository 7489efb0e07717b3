//! Making the call, and routing what comes of it.

use super::cache::Cache;
use super::request::{has_body, scope, text};
use super::{InvokeHttp, Naming};
use crate::calls::Caller;
use crate::client::Client;
use crate::client::cookies::Jar;
use crate::client::head::Head;
use crate::http::parameter;
use penstock_api::{
    Charset, Content, Context, Error, Event, FlowFile, FromText, Key, Origin, Relationship, Result, Session,
};
use std::io::{self, ErrorKind};
use std::sync::Arc;

pub struct Invoker {
    pub settings: InvokeHttp,
    pub client: Client,
    pub jar: Option<Arc<Jar>>,
    pub cache: Option<Cache>,
}

struct Answer {
    url: String,
    has_sent_body: bool,
    /// The name that `URL_PATH` gives.
    filename: Option<String>,
    status: [(&'static str, String); 6],
    head: Head,
    subject: Option<String>,
    /// As much of it as is needed.
    body: Content,
    /// Why the body has not come whole.
    failure: Option<io::Error>,
}

impl Caller for Invoker {
    fn gather(&self, cx: &Context, session: &mut Session) -> Option<Vec<FlowFile>> {
        match session.take() {
            Some(file) => Some(vec![file]),
            None if cx.has_upstream() => None,
            None if self.settings.method(&()).is_ok_and(|method| has_body(&method)) => {
                cx.back_off();
                None
            }
            None => Some(self.settings.body_attribute.iter().map(|_| session.create(Content::default())).collect()),
        }
    }

    async fn call(&self, cx: &Context, session: &mut Session, mut files: Vec<FlowFile>) -> Result<()> {
        let (settings, mut file) = (&self.settings, files.pop());
        let mut status = None;
        let outcome = match Box::pin(self.ask(cx, file.as_ref())).await {
            Ok(Answer { failure: Some(error), status: given, .. }) => {
                status = Some(given);
                Err((JAVA_IMPORT, Error::from(error)))
            }
            Ok(answer) => self.record(cx, session, file.as_mut(), answer).await.map_err(|error| (JAVA_ARGUMENT, error)),
            Err(error) => Err((java_class(&error), Error::from(error))),
        };
        match (outcome, file) {
            (Ok(to), Some(file)) => session.route(file, to),
            (Ok(_), None) => {}
            (Err((class, error)), Some(mut file)) if error.is_data() => {
                cx.error(format_args!("FlowFile {}: {error}", file.uuid()));
                file.undo();
                status.iter().flatten().for_each(|(name, value)| _ = file.set(*name, value));
                file.set(settings.error_class, class).set(settings.error_message, error.to_string()).penalize();
                session.route(file, settings.failure);
                if !cx.has_upstream() {
                    cx.back_off();
                }
            }
            (Err((_, error)), _) => return Err(error),
        }
        Ok(())
    }
}

impl Invoker {
    async fn ask(&self, cx: &Context, file: Option<&FlowFile>) -> io::Result<Answer> {
        let (settings, began) = (&self.settings, cx.now());
        let url = text(&settings.url, scope(file))?;
        let mut request = settings.request(cx, file, &url)?;
        let (is_get, has_sent_body, asked) = (request.method == "GET", request.body.is_some(), request.url.clone());
        let cache = self.cache.as_ref().filter(|_| is_get && !settings.ignores_body);
        let recalled = cache.and_then(|cache| cache.recall(&mut request));

        let response = self.client.send(cx, request, self.jar.as_deref()).await?;
        let (head, subject, final_url) = (response.head.clone(), response.subject.clone(), response.url.to_string());
        let duration_ms = (cx.now() - began).as_millis();
        let recalled = recalled.filter(|_| head.status == 304);
        let cache = cache.filter(|_| response.url == asked && (recalled.is_some() || Cache::is_worth_keeping(&head)));
        let (head, body) = if recalled.is_some() || settings.ignores_body {
            response.discard().await;
            let (head, body) = recalled.unwrap_or((head, Content::default()));
            (head, Ok(body))
        } else {
            let is_all_needed = cache.is_some() || self.makes_response(&head);
            (head, response.store(if is_all_needed { u64::MAX } else { self.attribute_bytes() }).await)
        };
        let (body, failure) = body.map_or_else(|error| (Content::default(), Some(error)), |body| (body, None));
        cache.filter(|_| failure.is_none()).inspect(|cache| cache.keep(asked.as_str(), &head, &body));

        let last_segment = asked.path().trim_end_matches('/').rsplit('/').next().filter(|name| !name.is_empty());
        let filename = last_segment.filter(|_| is_get && settings.naming == Naming::UrlPath).map(str::to_owned);
        let status = [
            ("invokehttp.status.code", head.status.to_string()),
            ("invokehttp.status.message", head.reason.clone()),
            ("invokehttp.request.url", url.clone()),
            ("invokehttp.request.duration", duration_ms.to_string()),
            ("invokehttp.response.url", final_url),
            ("invokehttp.tx.id", crate::token::unguessable()),
        ];
        Ok(Answer { url, has_sent_body, filename, status, head, subject, body, failure })
    }

    /// Says where the request's FlowFile goes.
    async fn record(
        &self,
        cx: &Context,
        session: &mut Session,
        file: Option<&mut FlowFile>,
        answer: Answer,
    ) -> Result<Relationship> {
        let (settings, head) = (&self.settings, &answer.head);
        let Some(file) = file else {
            if self.makes_response(head) {
                let mut response = session.receive(&Origin::new(&answer.url), answer.body.clone());
                self.describe_response(&mut response, &answer);
                session.route(response, settings.response);
            }
            if !head.is_success() {
                cx.warn(format_args!("the server answered {} {}", head.status, head.reason));
                cx.back_off();
            }
            return Ok(Relationship::REMOVE);
        };
        answer.status.iter().for_each(|(name, value)| _ = file.set(*name, value));
        if answer.has_sent_body {
            file.report(Event::Send, &answer.url);
        }
        if self.makes_response(head) {
            let response = file.child(settings.response, answer.body.clone()).await?;
            self.describe_response(response, &answer);
            if !settings.ignores_body {
                response.report(Event::Fetch, &answer.url);
            }
        }
        if !settings.ignores_body && (settings.body_attribute.is_some() || !head.is_success()) {
            let name = settings.body_attribute.as_ref().map(|name| name.eval(file)).transpose()?;
            let charset =
                head.get("content-type").and_then(|kind| Charset::from_text(&parameter(kind, "charset")?).ok());
            let start = answer.body.slice(0..self.attribute_bytes()).bytes().await?;
            file.set(
                name.as_ref().map_or(settings.error_body, Key::from),
                charset.unwrap_or(Charset::UTF_8).decode(&start),
            );
        }
        if settings.copies_headers {
            let prefix = settings.header_prefix.as_ref().map(|prefix| text(prefix, file)).transpose()?;
            self.copy_headers(file, &answer, &prefix.unwrap_or_default());
        }
        let to = match head.status / 100 {
            2 => settings.original,
            5 => settings.retry,
            _ => settings.no_retry,
        };
        if head.status / 100 == 5 || (!head.is_success() && settings.penalizes_no_retry) {
            file.penalize();
        }
        Ok(to)
    }

    fn describe_response(&self, response: &mut FlowFile, answer: &Answer) {
        self.copy_headers(response, answer, "");
        answer.status.iter().for_each(|(name, value)| _ = response.set(*name, value));
        answer.filename.iter().for_each(|name| _ = response.set(Key::FILENAME, name));
        if let Some(kind) = answer.head.get("content-type").filter(|_| !self.settings.ignores_body) {
            response.set(Key::MIME_TYPE, kind);
        }
    }

    fn copy_headers(&self, file: &mut FlowFile, answer: &Answer, prefix: &str) {
        let headers = &answer.head.headers;
        for (place, (name, _)) in headers.iter().enumerate() {
            if crate::http::header(&headers[..place], name).is_none() {
                file.set(&format!("{prefix}{name}"), answer.head.all(name).collect::<Vec<_>>().join(", "));
            }
        }
        answer.subject.iter().for_each(|subject| _ = file.set(self.settings.remote_dn, subject));
    }

    fn makes_response(&self, head: &Head) -> bool {
        self.settings.always_responds || (head.is_success() && self.settings.body_attribute.is_none())
    }

    fn attribute_bytes(&self) -> u64 {
        const MAX_BYTES: u64 = 8 << 20;
        self.settings.max_attribute_bytes.get().min(MAX_BYTES)
    }
}

const JAVA_IMPORT: &str = "org.apache.nifi.processor.exception.FlowFileAccessException";
const JAVA_ARGUMENT: &str = "java.lang.IllegalArgumentException";

/// Flows route on these names.
fn java_class(error: &io::Error) -> &'static str {
    match error.kind() {
        _ if error.get_ref().is_some_and(|cause| cause.is::<penstock_tls::rustls::Error>()) => {
            "javax.net.ssl.SSLHandshakeException"
        }
        ErrorKind::InvalidInput => JAVA_ARGUMENT,
        ErrorKind::NotFound => "java.net.UnknownHostException",
        ErrorKind::ConnectionRefused | ErrorKind::NetworkUnreachable => "java.net.ConnectException",
        ErrorKind::HostUnreachable => "java.net.NoRouteToHostException",
        ErrorKind::TimedOut => "java.net.SocketTimeoutException",
        ErrorKind::ConnectionReset | ErrorKind::BrokenPipe => "java.net.SocketException",
        ErrorKind::InvalidData => "java.net.ProtocolException",
        _ => "java.io.IOException",
    }
}
