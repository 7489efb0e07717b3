use crate::http::body::Outbound;
use crate::http::server::Spellings;
use crate::http_context_map::HttpContextMap;
use hyper::header::{CONTENT_LENGTH, HeaderName, HeaderValue, TRANSFER_ENCODING};
use hyper::{Response, StatusCode};
use penstock_api::{
    Component, Context, Driver, Dynamic, Error, Event, Expr, FlowFile, Pattern, Relationship, Result, Service, Session,
};
use std::rc::Rc;

/// Answers the request that HandleHttpRequest made a FlowFile of, with the FlowFile's content.
///
/// It answers only once the request, and all that the flow has done with it so far, is on disk. The content streams.
/// `Content-Length` is always the content's own. At most 1,000 attributes become headers.
#[derive(Component, Clone)]
#[component(nifi = "org.apache.nifi.processors.standard.HandleHttpResponse")]
pub struct HandleHttpResponse {
    /// The status, from 200 to 999.
    #[property("HTTP Status Code")]
    status: Expr<u16>,
    /// Where requests wait. HandleHttpRequest must use the same.
    #[property("HTTP Context Map")]
    contexts: Service<HttpContextMap>,
    /// Each attribute whose whole name matches is sent as a header.
    #[property("Attributes for HTTP Response", was = "Attributes to add to the HTTP Response (Regex)")]
    header_names: Option<Pattern>,
    /// A header to send, unless it is empty.
    #[dynamic]
    headers: Dynamic<Expr>,
    /// FlowFiles whose answer was passed to the connection.
    success: Relationship,
    /// FlowFiles whose request has expired, was answered already or came before a restart, or whose status or headers
    /// are not valid.
    #[relationship("failure", failure)]
    _failure: Relationship,
}

/// Larger content is streamed.
const SMALL_BYTES: u64 = 64 << 10;

impl Driver for HandleHttpResponse {
    async fn run(&self, cx: &Context) -> Result<()> {
        let responder = Rc::new(self.clone());
        while let Some(mut session) = cx.input(None).await {
            // A slow client holds up only what is behind it, so a large answer is the last of its session.
            let mut files: Vec<FlowFile> = vec![];
            while files.last().is_none_or(|last| last.size() <= SMALL_BYTES && !cx.is_paced())
                && let Some(file) = session.take()
            {
                files.push(file);
            }
            let (responder, task_cx) = (responder.clone(), cx.clone());
            cx.spawn(async move { responder.respond_to_all(&task_cx, session, files).await });
        }
        Ok(())
    }
}

impl HandleHttpResponse {
    async fn respond_to_all(&self, cx: &Context, mut session: Session, files: Vec<FlowFile>) -> Result<()> {
        session.flushed().await;
        for mut file in files {
            let outcome = self.respond(&mut file).await;
            session.conclude(file, outcome);
            cx.breathe().await;
        }
        session.commit().await.map(drop)
    }

    async fn respond(&self, file: &mut FlowFile) -> Result<Relationship> {
        let id =
            file.get("http.context.identifier").ok_or_else(|| Error::data("it has no `http.context.identifier`"))?;
        let (sender, body) = if file.size() > SMALL_BYTES {
            let (sender, body) = Outbound::streamed(file.size());
            (Some(sender), body)
        } else {
            (None, file.content().bytes().await?.to_vec().into())
        };
        if !self.contexts.answer(id, self.response(file, body)?) {
            return Err(Error::data("its request has expired, was answered already, or came before a restart"));
        }
        if let Some(sender) = sender.filter(|_| file.get("http.method") != Some("HEAD")) {
            let mut reader = file.content().reader();
            while let Some(bytes) = reader.next().await? {
                for piece in bytes.chunks(SMALL_BYTES as usize) {
                    sender
                        .send(piece.to_vec().into())
                        .await
                        .map_err(|_| Error::data("the client did not take the whole answer"))?;
                }
            }
        }
        let scheme =
            if file.get("http.request.url").is_some_and(|url| url.starts_with("https")) { "https" } else { "http" };
        let [client, server, port, path] =
            ["http.remote.host", "http.local.name", "http.server.port", "http.request.uri"]
                .map(|name| file.get(name).unwrap_or_default());
        let uri = format!("{scheme}://{client}@{server}:{port}{path}");
        file.report(Event::Send, uri);
        Ok(self.success)
    }

    fn response(&self, file: &FlowFile, body: Outbound) -> Result<Response<Outbound>> {
        let status = StatusCode::from_u16(self.status.eval(file)?).ok().filter(|status| !status.is_informational());
        let (mut response, mut spellings) = (Response::new(body), vec![]);
        *response.status_mut() = status.ok_or_else(|| Error::data("the status must be from 200 to 999"))?;
        let mut set = |name: &str, value: &str| -> Result<()> {
            let header = HeaderName::try_from(name).ok().zip(HeaderValue::from_bytes(value.trim().as_bytes()).ok());
            let (key, value) = header.ok_or_else(|| {
                Error::data(format_args!("the header {name:?} has a character that HTTP does not allow there"))
            })?;
            if !value.is_empty() && key != CONTENT_LENGTH && key != TRANSFER_ENCODING {
                response.headers_mut().insert(key, value);
                spellings.push(name.to_owned());
            }
            Ok(())
        };
        for (name, value) in &self.headers {
            set(name, &value.text(file)?)?;
        }
        if let Some(names) = &self.header_names {
            const MAX_HEADERS: usize = 1000;
            let chosen = file.attributes().into_iter().filter(|(name, _)| names.matches(name).unwrap_or(false));
            for (place, (name, value)) in chosen.enumerate() {
                if place == MAX_HEADERS {
                    return Err(Error::data(format_args!("more than {MAX_HEADERS} attributes would be headers")));
                }
                set(name, value)?;
            }
        }
        response.extensions_mut().insert(Spellings(spellings));
        Ok(response)
    }
}
