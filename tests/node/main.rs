//! The real binary, on real files and sockets.

mod api;
mod as_code;
mod client;
mod clients;
mod command_line;
mod crashes;
mod differential;
mod example;
mod fixture;
mod groups;
mod harness;
mod inert;
mod inspect;
mod lifecycle;
mod security;
mod site_to_site;
mod stateless;

pub const PROGRAM: &str = env!("CARGO_BIN_EXE_penstock");
