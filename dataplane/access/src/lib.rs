//! Who may use the REST API: HTTPS, logins, and policies. It knows nothing of flows or of the engine.
//!
//! [`Gate`] serves a router over HTTPS and gives each request a [`Visitor`]. An [`Authorizer`] says what that user may
//! do, and denies whatever no policy allows. No password or token is stored, only their hashes. Hashing and writing run
//! on the blocking pool, so the thread that serves is never held up.

mod authorizer;
mod browser;
mod certificate;
mod document;
mod error;
mod gate;
mod oidc;
mod passwords;
mod secret;
mod server;
mod sessions;
pub mod tenants;
mod throttle;

pub use authorizer::{Action, Authorizer, User};
pub use certificate::{CertificateFiles, TlsConfig};
pub use document::write_private;
pub use error::{Error, Result};
pub use gate::{Config, Gate, Visitor};
pub use oidc::OidcConfig;
pub use passwords::Passwords;
pub use secret::random;
pub use server::Limits;

use std::path::{Path, PathBuf};

/// The user who has every right from the first start. It logs in only by password.
pub const ADMIN: &str = "admin";

/// Where a node keeps all that this crate stores.
pub fn directory(data: &Path) -> PathBuf {
    data.join("access")
}

/// The work goes on to its end even if the request that asked for it is dropped.
async fn off_thread<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    tokio::task::spawn_blocking(work).await.map_err(|error| Error::Setup(error.to_string()))?
}

fn now_seconds() -> u64 {
    std::time::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs()
}

/// No update here is left half done by a panic.
fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
