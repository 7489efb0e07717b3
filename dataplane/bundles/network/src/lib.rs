//! Listeners and clients for HTTP, TCP, UDP and syslog.

mod http;
mod link;
mod listen_http;
mod token;

use penstock_api::{Bundle, Entry};

pub static BUNDLE: Bundle = Bundle {
    name: "network",
    replaces: &["org.apache.nifi:nifi-standard-nar"],
    components: &[Entry::driver::<listen_http::ListenHttp>()],
};
