//! The table of routes, and what every request goes through before its handler.

use super::call::Call;
use super::caller::Right;
use crate::refusal::{Refusal, Result};
use crate::{Caller, Control};
use axum::Router;
use axum::body::Bytes;
use axum::extract::{FromRequestParts, RawPathParams, Request};
use axum::http::{Method, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodFilter, on};
use futures_lite::future::Boxed;
use penstock_access::Action;
use penstock_flow::Role;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::de::DeserializeOwned;
use std::sync::Arc;
use std::time::Duration;

#[derive(Default)]
pub struct Table {
    pub routes: Vec<Route>,
}

pub struct Route {
    pub method: Method,
    /// After `/nifi-api`.
    pub path: String,
    pub need: Need,
    pub summary: String,
    pub query: &'static [&'static str],
    /// Its media type, and its schema.
    pub body: Option<(&'static str, Describe)>,
    /// Such a route runs alone, on the latest flow.
    changes_flow: bool,
    max_body_bytes: usize,
    handler: Box<dyn Fn(Call, Bytes) -> Boxed<Result<Response>> + Send + Sync>,
}

type Describe = fn(&mut SchemaGenerator) -> Schema;

/// What is checked before the body is read. A handler may ask for more.
#[derive(Clone, Copy)]
pub enum Need {
    Global(Action, &'static str),
    /// On the element that `{id}` names, which must be of this kind.
    On(Right, Role),
    /// A login, and then what the handler checks, which this puts in words.
    Depends(&'static str),
    /// A login, and no right.
    AnyUser,
    /// Not even a login.
    Anyone,
}

/// For routes that show each element only as far as the caller may view it.
pub const OUTLINE: Need = Need::Global(Action::Read, "/flow");

pub const PREFIX: &str = "/nifi-api";

impl Table {
    /// A route that reads no body.
    pub fn add<Reply: IntoResponse, Work: Future<Output = Result<Reply>> + Send + 'static>(
        &mut self,
        line: &str,
        need: Need,
        summary: &str,
        handler: impl Fn(Call) -> Work + Send + Sync + 'static,
    ) -> &mut Route {
        self.add_raw(line, need, summary, None, move |call, _| handler(call))
    }

    pub fn add_json<Body, Reply: IntoResponse, Work: Future<Output = Result<Reply>> + Send + 'static>(
        &mut self,
        line: &str,
        need: Need,
        summary: &str,
        handler: impl Fn(Call, Body) -> Work + Send + Sync + 'static,
    ) -> &mut Route
    where
        Body: DeserializeOwned + JsonSchema,
    {
        let body = ("application/json", SchemaGenerator::subschema_for::<Body> as Describe);
        self.add_raw(line, need, summary, Some(body), move |call, bytes| {
            let work = parse(&bytes).map(|body| handler(call, body));
            async { work?.await }
        })
    }

    /// `line` is a method and a path.
    pub fn add_raw<Reply: IntoResponse, Work: Future<Output = Result<Reply>> + Send + 'static>(
        &mut self,
        line: &str,
        need: Need,
        summary: &str,
        body: Option<(&'static str, Describe)>,
        handler: impl Fn(Call, Bytes) -> Work + Send + Sync + 'static,
    ) -> &mut Route {
        let (method, path) = line.split_once(' ').expect("a method and a path");
        self.routes.push_mut(Route {
            method: method.parse().expect("a method"),
            path: path.into(),
            need,
            summary: summary.into(),
            query: &[],
            body,
            changes_flow: false,
            max_body_bytes: 4 << 20,
            handler: Box::new(move |call, bytes| {
                let work = handler(call, bytes);
                Box::pin(async { work.await.map(IntoResponse::into_response) })
            }),
        })
    }

    pub fn router(&'static self, control: Arc<Control>) -> Router {
        let add = |router: Router, route: &'static Route| {
            let (control, method) = (control.clone(), MethodFilter::try_from(route.method.clone()).expect("a method"));
            router.route(&format!("{PREFIX}{}", route.path), on(method, move |request| route.serve(control, request)))
        };
        let router =
            self.routes.iter().fold(Router::new(), add).method_not_allowed_fallback(async |request: Request| {
                caller_of(&request).map(|_| StatusCode::METHOD_NOT_ALLOWED)
            });
        router.fallback(async |request: Request| {
            let what = format!("{} {}", request.method(), request.uri().path());
            let advice = format!("{PREFIX}/openapi.json lists what it does");
            let missing = Refusal::new(
                StatusCode::NOT_IMPLEMENTED,
                format_args!("Penstock does not implement {what}. {advice}."),
            );
            caller_of(&request).err().unwrap_or(missing)
        })
    }
}

impl Route {
    pub fn changing(&mut self) -> &mut Route {
        self.changes_flow = true;
        self
    }

    pub fn with_query(&mut self, names: &'static [&'static str]) -> &mut Route {
        self.query = names;
        self
    }

    /// Its body may be as large as a flow's file.
    pub fn taking_a_flow(&mut self) -> &mut Route {
        self.max_body_bytes = penstock_flow::MAX_FILE_BYTES;
        self.changing()
    }

    async fn serve(&'static self, control: Arc<Control>, request: Request) -> Result<Response> {
        let caller = match caller_of(&request) {
            Err(_) if matches!(self.need, Need::Anyone) => Caller::stranger(),
            known => known?,
        };
        let (mut head, body) = request.into_parts();
        let names = RawPathParams::from_request_parts(&mut head, &()).await.map_err(Refusal::invalid)?;
        let mut call = Call::new(control, caller, &names, head);
        self.need.check(&call)?;
        let bytes = if self.body.is_some() { self.read(body).await? } else { Bytes::new() };
        if !matches!(self.need, Need::Anyone | Need::AnyUser)
            && let Some(reply) = call.involve_cluster(self.changes_flow, &bytes).await?
        {
            return Ok(reply);
        }
        let missing = call.elsewhere.as_ref().filter(|it| !it.missing.is_empty());
        let missing = missing.map(|it| [("penstock-missing-nodes", it.missing.join(", "))]);
        // A client that hangs up must not cut a change in two.
        let work = tokio::spawn(async move {
            if self.changes_flow {
                call.begin_editing().await;
                self.need.check(&call)?;
            }
            (self.handler)(call, bytes).await
        });
        let reply = work.await.map_err(|error| Refusal::new(StatusCode::INTERNAL_SERVER_ERROR, error))??;
        Ok((missing, reply).into_response())
    }

    async fn read(&self, body: axum::body::Body) -> Result<Bytes> {
        const PATIENCE: Duration = Duration::from_secs(120);
        let most = self.max_body_bytes;
        let too_large = || {
            Refusal::new(
                StatusCode::PAYLOAD_TOO_LARGE,
                format_args!("The body must be whole, and at most {} MB.", most >> 20),
            )
        };
        if axum::body::HttpBody::size_hint(&body).lower() > most as u64 {
            return Err(too_large());
        }
        let read = tokio::time::timeout(PATIENCE, axum::body::to_bytes(body, most)).await;
        read.map_err(|_| Refusal::new(StatusCode::REQUEST_TIMEOUT, "The body took over two minutes."))?
            .map_err(|_| too_large())
    }
}

impl Need {
    fn check(self, call: &Call) -> Result<()> {
        match self {
            Need::Global(action, resource) => call.caller.needs_global(action, resource),
            Need::On(right, role) => call.caller.needs(right, call.subject(role)?),
            Need::Depends(_) | Need::AnyUser | Need::Anyone => Ok(()),
        }
    }
}

pub fn parse<Body: DeserializeOwned>(bytes: &[u8]) -> Result<Body> {
    let json = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    let mut source = serde_json::Deserializer::from_slice(if json.trim_ascii().is_empty() { b"{}" } else { json });
    let refuse = |cause: &dyn std::fmt::Display| {
        Refusal::invalid(format_args!("The body is not what this route takes: {cause}."))
    };
    let body = serde_path_to_error::deserialize(&mut source).map_err(|error| refuse(&error))?;
    source.end().map(|()| body).map_err(|error| refuse(&error))
}

fn caller_of(request: &Request) -> Result<Caller> {
    let caller = request.extensions().get::<Caller>().cloned();
    caller.ok_or_else(|| Refusal::new(StatusCode::UNAUTHORIZED, "Log in first."))
}
