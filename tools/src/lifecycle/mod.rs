//! Running a node in the background, and finding it again by its data directory.
//!
//! There is no PID file to go stale. A process holds a lock while it lives, the kernel says who holds it, and signals go
//! through a pidfd, so they cannot reach another process that has come by the same id.

mod backoff;
pub mod diagnostics;
mod presence;
mod process;
mod report;
pub mod start;
pub mod status;
pub mod stop;
pub mod supervisor;

pub use presence::{Presence, Supervised};

use crate::settings::Settings;
use std::time::Duration;

/// A node gives up on its components by itself before this, unless the whole process is stuck.
fn time_to_stop(settings: &Settings) -> Duration {
    settings.grace().saturating_mul(2).saturating_add(Duration::from_secs(5))
}
