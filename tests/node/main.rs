//! The real binary, on real files and sockets.

mod command_line;
mod crashes;
mod example;
mod fixture;
mod groups;
mod harness;
mod inspect;
mod site_to_site;
