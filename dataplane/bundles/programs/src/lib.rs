//! Components that run other programs.
//!
//! Arguments go to a program as they are, never through a shell. No program outlives its component or the node.

mod arguments;
mod execute_process;
mod execute_stream_command;
mod program;
mod warden;

pub use warden::Warden;

use penstock_api::{Bundle, Entry};

pub static BUNDLE: Bundle = Bundle {
    name: "programs",
    replaces: &["org.apache.nifi:nifi-standard-nar"],
    components: &[
        Entry::driver::<execute_process::ExecuteProcess>(),
        Entry::processor::<execute_stream_command::ExecuteStreamCommand>(),
    ],
    ..Bundle::BUILT_IN
};
