//! The control thread: what a node answers over HTTP about itself.
//!
//! It runs on one tokio thread, and reads counters that the shards publish, so no client can stall a shard.

mod health;
mod listen;
mod metrics;

use axum::Router;
use axum::http::StatusCode;
use axum::routing::get;
use penstock_engine::Engine;
use std::io;
use std::net::SocketAddr;
use std::sync::Arc;

/// Serves `/health`, `/health/cluster` and `/metrics` in the background.
pub async fn serve_health(address: SocketAddr, engine: Arc<Engine>) -> io::Result<()> {
    let routes = Router::new().route("/health", get(health::node)).route("/health/cluster", get(health::cluster));
    listen::serve(address, routes.route("/metrics", get(metrics::scrape)).with_state(engine)).await
}

/// Serves the address of `--api` in the background.
pub async fn serve_api(address: SocketAddr) -> io::Result<()> {
    let absent = async || (StatusCode::NOT_IMPLEMENTED, "Penstock does not implement this part of NiFi's REST API.\n");
    listen::serve(address, Router::new().fallback(absent)).await
}
