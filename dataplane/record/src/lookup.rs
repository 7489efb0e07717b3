//! The interface of a lookup service.

use crate::{Pending, Value};
use penstock_api::Context;
use penstock_api::expression::Scope;

/// A controller service that gives a value or a record for some keys.
pub trait Lookup: Send + Sync {
    /// The names of the keys that it needs.
    fn keys(&self) -> &[&'static str] {
        &["key"]
    }

    /// Whether it finds text, and no records.
    fn finds_text(&self) -> bool;

    /// Runs before the lookups of each FlowFile, so that a service can notice that its source has changed.
    fn refresh<'a>(&'a self, _cx: &'a Context) -> Pending<'a, ()> {
        Box::pin(async { Ok(()) })
    }

    /// `keys` has a value for each of [`Lookup::keys`]. The attributes are those of the FlowFile that asks.
    fn find<'a>(&'a self, keys: &'a [Value], attributes: &'a dyn Scope, cx: &'a Context) -> Pending<'a, Option<Value>>;
}
