//! Nodes that talk to each other, to the command line, and to NiFi.

mod commands;
mod faults;
mod nifi;
mod peer;
mod reporting;
