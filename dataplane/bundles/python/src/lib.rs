//! NiFi's Python processors, which are loaded at run time, and ExecuteScript. `runtime/` is the Python side.
//!
//! Users' code runs only in child processes, which do not outlive the node. A FlowFile stays in its queue until the
//! commit of its result, so nothing that happens to a process can lose it.

mod catalog;
mod crew;
mod declaration;
mod directory;
mod execute_script;
mod installation;
mod process;
mod protocol;
mod records;
mod turn;
mod validator;
mod values;

use penstock_api::{Bundle, Entry};

pub static BUNDLE: Bundle = Bundle {
    name: "python",
    replaces: &["org.apache.nifi:nifi-scripting-nar"],
    components: &[Entry::driver::<execute_script::ExecuteScript>()],
    loader: Some(catalog::open),
    ..Bundle::BUILT_IN
};
