//! The control thread: the running flow and its changes, NiFi's REST API, health and metrics.
//!
//! [`Control`] is the only writer of the flow. A change is checked whole, is durable before it runs, and otherwise
//! leaves no trace. Readers take a snapshot, and read counters that the shards publish, so no client can stall a shard.
//! Every route of the API is a row of one table, which says who may use it; a request from no one gets no further.

mod api;
mod cluster;
mod git;
mod health;
mod listen;
mod metrics;
mod refusal;
mod running;
mod samples;
mod socket;

pub use api::caller::Caller;
pub use api::overview;
pub use api::provenance::{Side, Viewer};
pub use api::types::describe_bundles;
pub use cluster::{ClusterSettings, serve_cluster};
pub use refusal::Refusal;
pub use running::{Control, Setup, Take};
pub use socket::{SocketPath, serve_socket};

use axum::Router;
use axum::extract::{Request, State};
use axum::middleware::map_request_with_state;
use axum::routing::get;
use penstock_access::{Gate, Visitor};
use penstock_engine::Engine;
use std::io;
use std::net::SocketAddr;
use std::sync::Arc;

/// Serves `/health`, `/health/cluster` and `/metrics` in the background.
pub async fn serve_health(address: SocketAddr, control: Arc<Control>) -> io::Result<()> {
    listen::serve(address, |listener| axum::serve(listener, health_routes(control)).into_future()).await
}

/// Serves `/health` and `/metrics` for an engine whose flow never changes.
pub async fn serve_bare_health(address: SocketAddr, engine: Arc<Engine>) -> io::Result<()> {
    let health = async |State(engine): State<Arc<Engine>>| health::report(&engine, vec![]);
    let scrape = async |State(engine): State<Arc<Engine>>| metrics::scrape(&engine);
    let routes = Router::new().route("/health", get(health)).route("/metrics", get(scrape)).with_state(engine);
    listen::serve(address, |listener| axum::serve(listener, routes).into_future()).await
}

/// Serves the REST API over HTTPS in the background. The gate says who is asking, and the policies what they may do.
pub async fn serve_api(address: SocketAddr, control: Arc<Control>, gate: Arc<Gate>, pages: Router) -> io::Result<()> {
    let identify = async |State(control): State<Arc<Control>>, mut request: Request| {
        if let Some(user) = request.extensions().get::<Visitor>().and_then(|visitor| visitor.user.clone()) {
            request.extensions_mut().insert(Caller::new(user, control.setup.tenants.clone()));
        }
        request
    };
    let routes = api::router(control.clone()).merge(pages).layer(map_request_with_state(control, identify));
    listen::serve(address, |listener| gate.serve(listener, routes)).await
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
