//! The control thread: the running flow and its changes, NiFi's REST API, health and metrics.
//!
//! [`Control`] is the only writer of the flow. A change is checked whole, is durable before it runs, and otherwise
//! leaves no trace. Readers take a snapshot, and read counters that the shards publish, so no client can stall a shard.
//! Every route of the API is a row of one table, which says who may use it; a request from no one gets no further.

mod api;
mod health;
mod listen;
mod metrics;
mod refusal;
mod running;
mod samples;
mod socket;

pub use api::caller::Caller;
pub use refusal::Refusal;
pub use running::{Control, Setup, Take};
pub use socket::{SocketPath, serve_socket};

use axum::Router;
use axum::extract::State;
use axum::routing::get;
use std::io;
use std::net::SocketAddr;
use std::sync::Arc;

/// Serves `/health`, `/health/cluster` and `/metrics` in the background.
pub async fn serve_health(address: SocketAddr, control: Arc<Control>) -> io::Result<()> {
    listen::serve(address, health_routes(control)).await
}

/// Serves the REST API in the background. No one has logged in there, so every route refuses.
pub async fn serve_api(address: SocketAddr, control: Arc<Control>) -> io::Result<()> {
    listen::serve(address, api::router(control)).await
}

fn health_routes(control: Arc<Control>) -> Router {
    let scrape = async |State(control): State<Arc<Control>>| metrics::scrape(&control.engine);
    let routes = Router::new().route("/health", get(health::node)).route("/health/cluster", get(health::cluster));
    routes.route("/metrics", get(scrape)).with_state(control)
}

fn wall_ms() -> i64 {
    jiff::Timestamp::now().as_millisecond()
}

/// No update here is left half done by a panic.
fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}

/// Keeps long work and file I/O off the control thread.
async fn off_thread<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    tokio::task::spawn_blocking(work).await.unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic()))
}
