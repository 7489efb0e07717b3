//! Asking a running node, through the control socket in its data directory.

use crate::settings::Settings;
use crate::{Failure, Outcome};
use http_body_util::{BodyExt, Full};
use hyper::body::{Bytes, Incoming};
use hyper::{Method, Request};
use hyper_util::rt::TokioIo;
use penstock_control::SocketPath;
use penstock_control::overview::Overview;
use serde_json::Value;
use std::io::{ErrorKind, Write};
use std::path::PathBuf;
use std::time::Duration;
use tokio::net::UnixStream;
use tokio::runtime::Runtime;

pub struct Client {
    data: PathBuf,
    runtime: Runtime,
}

impl Client {
    pub fn new(settings: &Settings) -> Outcome<Client> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        Ok(Client { data: settings.first_volume()?, runtime })
    }

    /// Any other trouble with the socket is for a request to explain.
    pub fn finds_no_node(&self) -> bool {
        let connected = SocketPath::of(&self.data).and_then(|it| std::os::unix::net::UnixStream::connect(it.path()));
        connected.is_err_and(|error| matches!(error.kind(), ErrorKind::NotFound | ErrorKind::ConnectionRefused))
    }

    pub fn get(&self, path: &str) -> Outcome<Value> {
        self.ask(Method::GET, path, &Value::Null)
    }

    pub fn post(&self, path: &str, body: &Value) -> Outcome<Value> {
        self.ask(Method::POST, path, body)
    }

    /// It gives up on a node that does not answer.
    pub fn overview(&self) -> Outcome<Overview> {
        let asked = async {
            self.send(Method::GET, "/penstock/overview", &Value::Null).await?.collect().await.map_err(Failure::new)
        };
        let reply = self.runtime.block_on(async { tokio::time::timeout(Duration::from_secs(5), asked).await });
        serde_json::from_slice(&reply.map_err(|_| Failure::new("the node does not answer"))??.to_bytes())
            .map_err(Failure::new)
    }

    pub fn ask(&self, method: Method, path: &str, body: &Value) -> Outcome<Value> {
        let mut reply = vec![];
        self.copy(method, path, body, &mut reply)?;
        serde_json::from_slice(&reply).map_err(Failure::new)
    }

    /// Writes the reply as it comes. `path` follows `/nifi-api`.
    pub fn copy(&self, method: Method, path: &str, body: &Value, out: &mut dyn Write) -> Outcome {
        self.runtime.block_on(async {
            let mut reply = self.send(method, path, body).await?;
            while let Some(frame) = reply.frame().await {
                out.write_all(&frame.map_err(Failure::new)?.into_data().unwrap_or_default())?;
            }
            Ok(())
        })
    }

    async fn send(&self, method: Method, path: &str, body: &Value) -> Outcome<Incoming> {
        let connected = async { UnixStream::connect(SocketPath::of(&self.data)?.path()).await };
        let stream = connected.await.map_err(|error| match (error.kind(), self.data.display()) {
            (ErrorKind::NotFound | ErrorKind::ConnectionRefused, data) => {
                Failure::new(format_args!("no node is running on {data}; name its directory with --data"))
            }
            (_, data) => {
                Failure::new(format_args!("cannot reach the node on {data}: {error}; run as its user, or as root"))
            }
        })?;
        let (mut sender, connection) =
            hyper::client::conn::http1::handshake(TokioIo::new(stream)).await.map_err(Failure::new)?;
        tokio::spawn(connection);
        let body = Full::new(if body.is_null() { Bytes::new() } else { body.to_string().into() });
        let request =
            Request::builder().method(method).uri(format!("/nifi-api{path}")).header("host", "localhost").body(body);
        let reply = sender.send_request(request.map_err(Failure::usage)?).await.map_err(Failure::new)?;
        if reply.status().is_success() {
            return Ok(reply.into_body());
        }
        let cause = reply.into_body().collect().await.map_err(Failure::new)?.to_bytes();
        Err(Failure::new(String::from_utf8_lossy(&cause)))
    }
}

/// Users' text for a terminal, which must not take any of it for a command.
pub fn printable(text: &str) -> String {
    let shown = |letter: char| if letter.is_control() { letter.escape_default().collect() } else { letter.to_string() };
    text.chars().map(shown).collect()
}

/// A string or a number of a reply, for a terminal.
pub fn field(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => printable(text),
        other => other.to_string(),
    }
}
