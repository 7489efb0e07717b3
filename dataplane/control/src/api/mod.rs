//! NiFi's REST API. Each module adds its routes to one [`Table`], which also makes the router and the OpenAPI description.

mod bulletins;
mod call;
pub mod caller;
mod cluster;
mod console;
mod counters;
mod elements;
mod elsewhere;
mod entity;
mod history;
mod login;
pub mod observer;
mod openapi;
pub mod overview;
mod own;
mod policies;
pub mod provenance;
mod queues;
pub mod requests;
mod run_state;
mod search;
mod state;
mod status;
mod system;
mod table;
mod tenants;
mod transfer;
pub mod types;
mod wire;
mod words;

use crate::Control;
use axum::Router;
use std::sync::{Arc, LazyLock};
use table::Table;

/// Requests need a [`Caller`](crate::Caller) among their extensions.
pub fn router(control: Arc<Control>) -> Router {
    TABLE.router(control)
}

static TABLE: LazyLock<Table> = LazyLock::new(|| {
    let mut table = Table::default();
    bulletins::routes(&mut table);
    cluster::routes(&mut table);
    console::routes(&mut table);
    counters::routes(&mut table);
    elements::routes(&mut table);
    history::routes(&mut table);
    login::routes(&mut table);
    openapi::routes(&mut table);
    overview::routes(&mut table);
    own::routes(&mut table);
    policies::routes(&mut table);
    provenance::routes(&mut table);
    queues::routes(&mut table);
    run_state::routes(&mut table);
    search::routes(&mut table);
    state::routes(&mut table);
    status::routes(&mut table);
    system::routes(&mut table);
    tenants::routes(&mut table);
    transfer::routes(&mut table);
    types::routes(&mut table);
    table
});
