//! The types that a property can have. Each supplies its parser and its description.

mod charset;
mod expr;
mod plain;
mod service;
mod units;

pub use charset::Charset;
pub use expr::{Condition, Expr};
pub use plain::{List, Pattern, Port};
pub use service::{Interfaces, Service};
pub use units::DataSize;

use crate::{Fault, Relationship, Setting, Settings, ValueKind, ValueSpec};
use std::fmt;

/// A value that its text alone determines. Implement this, or derive [`Choice`](crate::Choice), for a new type.
pub trait FromText: Sized {
    const KIND: ValueKind = ValueKind::Text;
    /// The error says what is wrong and what would be right.
    fn from_text(text: &str) -> Result<Self, String>;
}

/// A value that may also need parameters or services.
pub trait Property: Sized {
    const VALUE: ValueSpec;
    fn parse(source: &Source<'_>) -> Result<Self, Fault>;
}

/// One property's value, and what surrounds it.
#[derive(Clone, Copy)]
pub struct Source<'a> {
    /// With parameters filled in.
    pub text: &'a str,
    pub(crate) raw: &'a str,
    pub(crate) setting: &'a Setting,
    pub(crate) settings: &'a Settings,
}

impl Source<'_> {
    /// Whether the flow has made it a secret, though its type is not [`Secret`].
    pub fn is_secret(&self) -> bool {
        self.setting.is_secret
    }

    /// Parses a part of the value, such as an expression inside it, in the same surroundings.
    pub fn parse_part<T: Property>(&self, text: &str) -> Result<T, Fault> {
        T::parse(&Source { text, raw: text, ..*self })
    }
}

impl<T: FromText> Property for T {
    const VALUE: ValueSpec = ValueSpec::plain(T::KIND);

    fn parse(source: &Source<'_>) -> Result<T, Fault> {
        T::from_text(source.text).map_err(Fault::invalid)
    }
}

/// The properties whose names the user chose, in the order of the flow.
pub type Dynamic<T> = Vec<(String, T)>;

/// Dynamic properties that each make a relationship.
pub type Rules<T> = Vec<Rule<T>>;

#[derive(Clone)]
pub struct Rule<T> {
    pub name: String,
    /// [`Relationship::REMOVE`] if `relationships_when` does not hold.
    pub relationship: Relationship,
    pub value: T,
}

/// A value that is never shown, not even in the error that refuses it.
#[derive(Clone)]
pub struct Secret<T = String>(T);

impl<T> Secret<T> {
    pub fn expose(&self) -> &T {
        &self.0
    }
}

impl<T: Property> Property for Secret<T> {
    const VALUE: ValueSpec = ValueSpec { is_sensitive: true, ..T::VALUE };

    fn parse(source: &Source<'_>) -> Result<Self, Fault> {
        T::parse(source).map(Secret).map_err(|fault| Fault { message: "the secret is not valid here".into(), ..fault })
    }
}

impl<T> fmt::Debug for Secret<T> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("********")
    }
}
