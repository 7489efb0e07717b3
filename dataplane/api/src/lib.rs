//! All that the author of a component sees. `docs/writing-components.md` is the guide.
//!
//! One struct declares a component, and parsing it is the only validation. A [`Processor`] edits one FlowFile and
//! says where it goes. A [`Driver`] owns a loop and opens sessions. Neither is `Send`: each shard has its own.
//!
//! ```
//! use penstock_api::{Component, Context, Expr, FlowFile, Processor, Relationship, Result, Runner};
//!
//! /// Gives each FlowFile a new name.
//! #[derive(Component)]
//! struct Rename {
//!     /// The new name.
//!     #[property("Name", default = "${uuid}")]
//!     name: Expr,
//!     /// Every FlowFile.
//!     success: Relationship,
//! }
//!
//! impl Processor for Rename {
//!     async fn process(&self, file: &mut FlowFile, _: &Context) -> Result<Relationship> {
//!         file.set("filename", self.name.eval(file)?);
//!         Ok(self.success)
//!     }
//! }
//!
//! let mut runner = Runner::processor::<Rename>(&[("Name", "${filename}.bak")]);
//! runner.enqueue("text", &[("filename", "a")]).run().assert_routed(&[("success", 1)]);
//! assert_eq!(runner.file("success", 0).get("filename"), Some("a.bak"));
//! ```

extern crate self as penstock_api;

mod bundle;
mod editor;
mod extensions;
pub mod fragments;
pub mod net;
mod parser;
mod property;
mod registry;
pub mod reporting;
mod runner;
mod settings;
mod spec;
mod suggest;

pub use bundle::{Build, Bundle, Component, Configured, ControllerService, Entry, EntryKind, Made};
pub use editor::{Editor, EditorControl, EditorField};
pub use extensions::{Extensions, Loader, OpenLoader, Setback, Wanted};
pub use parser::{Fault, FaultKind, Finding, Parser};
pub use penstock_derive::{Choice, Component};
pub use penstock_engine::{
    Bytes, Commit, Content, Context, Counter, Driver, Durable, Error, Event, FlowFile, Key, Origin, Parked, Permit,
    Placement, Processor, Reader, Relationship, Result, Session, StateScope, Writer,
};
pub use penstock_engine::{Candidate, MAX_ATTRIBUTE_BYTES, Priority, Ranking as Prioritizer};
pub use penstock_expression as expression;
pub use penstock_ring::{Buffer, fs};
pub use property::{
    Charset, Condition, DataSize, Dynamic, Expr, FromText, Interfaces, List, Pattern, Port, Property, Rule, Rules,
    Secret, Service, Source,
};
pub use registry::{Coordinates, Registry};
pub use reporting::{Reporter, ReportingTask};
pub use runner::{Output, Runner, Setup};
pub use settings::{Setting, Settings};
pub use spec::{
    AttributeSpec, ChoiceSpec, DynamicSpec, Evaluation, InertSpec, Input, PropertySpec, RelationshipSpec, Restriction,
    Spec, ValueKind, ValueSpec,
};
pub use suggest::{did_you_mean, suggest};

/// The type of a `#[writes("name")]` field.
pub type Attribute = Key<'static>;
