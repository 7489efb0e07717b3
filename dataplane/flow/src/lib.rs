//! The flow model, and the files that it is read from and written to.
//!
//! Every format is parsed into one tree with positions (`document`), and from there into the plain data of [`model`].
//! Reading reports every problem at once, keeps as much of the flow as it can, and never ignores a setting silently.

pub mod cases;
pub mod cron;
pub mod model;
pub mod parameters;

mod choices;
mod compile;
mod diff;
mod document;
mod edit;
mod element;
mod integrity;
mod meaning;
mod nifi;
mod problem;
mod reading;
mod scope;
mod secrets;
mod text;
mod versions;
mod yaml;

pub use compile::{Built, Compiled, Environment, Parts, amend, build, compile};
pub use diff::{Change, Difference, What, diff, settings};
pub use element::{Address, Element, Role};
pub use meaning::{Aspects, Found, compare};
pub use model::Flow;
pub use nifi::{NifiType, decrypt, nifi_type, write_definition};
pub use penstock_api::{did_you_mean, suggest};
pub use problem::{Kind, Problem};
pub use reading::{Format, MAX_FILE_BYTES, Reading, read};
pub use scope::{Scope, scopes};
pub use secrets::{MASK, redact};
pub use text::{Place, Text};
pub use yaml::write as write_yaml;
