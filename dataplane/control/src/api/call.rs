//! One request, as its handler sees it.

use super::elsewhere::Elsewhere;
use super::table::PREFIX;
use super::words::words;
use crate::refusal::{Refusal, Result};
use crate::running::snapshot::{Item, Snapshot};
use crate::running::{Draft, Editing};
use crate::{Caller, Control};
use axum::Json;
use axum::extract::RawPathParams;
use axum::http::header::{HOST, HeaderName};
use axum::http::request::Parts;
use penstock_flow::Role;
use serde_json::Value;
use std::str::FromStr;
use std::sync::Arc;

pub struct Call {
    pub control: Arc<Control>,
    pub caller: Caller,
    /// As it was when the request came, or after the request's last change.
    pub flow: Arc<Snapshot>,
    names: Vec<(String, String)>,
    pub head: Parts,
    editing: Option<Editing>,
    /// Set if it is answered for a whole cluster.
    pub elsewhere: Option<Elsewhere>,
}

pub type Reply = Result<Json<Value>>;

impl Call {
    pub(super) fn new(control: Arc<Control>, caller: Caller, names: &RawPathParams, head: Parts) -> Call {
        let names = names.iter().map(|(name, value)| (name.into(), value.into())).collect();
        Call { flow: control.flow(), control, caller, names, head, editing: None, elsewhere: None }
    }

    pub(super) async fn begin_editing(&mut self) {
        self.editing = Some(self.control.editing().await);
        self.flow = self.control.flow();
    }

    pub fn editing(&self) -> &Editing {
        self.editing.as_ref().expect("the route is marked as changing")
    }

    pub async fn commit(&mut self, draft: Draft) -> Result<()> {
        self.flow = self.control.commit(self.editing(), &self.caller, draft).await?;
        Ok(())
    }

    /// What stands for `{name}` in the route's path.
    pub fn part(&self, name: &str) -> &str {
        self.names.iter().find(|known| known.0 == name).map_or("", |known| &known.1)
    }

    /// The element that `{id}` names.
    pub fn subject(&self, role: Role) -> Result<Item<'_>> {
        self.find(role, self.part("id"))
    }

    pub fn find(&self, role: Role, id: &str) -> Result<Item<'_>> {
        let item = if id == "root" { Some(self.flow.root()) } else { self.flow.get(id) };
        let absent = || Refusal::absent(format_args!("There is no {} with the id `{id}`.", words(role).noun));
        item.filter(|item| item.role() == role).ok_or_else(absent)
    }

    pub fn query<T: FromStr<Err: std::fmt::Display>>(&self, name: &str) -> Result<Option<T>> {
        let mut pairs = form_urlencoded::parse(self.head.uri.query().unwrap_or_default().as_bytes());
        let value = pairs.find(|pair| pair.0 == name && !pair.1.is_empty()).map(|pair| pair.1.parse());
        value.transpose().map_err(|error| Refusal::invalid(format_args!("`{name}` in the query: {error}.")))
    }

    /// Python's clients write `True`.
    pub fn flag(&self, name: &str) -> Result<Option<bool>> {
        let truth = self.query::<String>(name)?.map(|word| word.to_ascii_lowercase().parse());
        truth.transpose().map_err(|_| Refusal::invalid(format_args!("`{name}` in the query must be true or false.")))
    }

    pub fn header(&self, name: HeaderName) -> &str {
        self.head.headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
    }

    /// The address of a path of the API, as the client would reach it.
    pub fn uri(&self, path: impl std::fmt::Display) -> String {
        format!("https://{}{PREFIX}{path}", self.header(HOST))
    }

    /// The request's own path, after the prefix.
    pub fn path(&self) -> &str {
        &self.head.uri.path()[PREFIX.len()..]
    }
}

pub fn new_id() -> String {
    uuid::Uuid::new_v4().to_string()
}
