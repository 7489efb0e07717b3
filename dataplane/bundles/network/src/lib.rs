//! Listeners and clients for HTTP, TCP, UDP and syslog.

mod http;
mod link;
mod listen_http;
mod listen_syslog;
mod listen_tcp;
mod listen_udp;
mod messages;
pub mod syslog;
mod token;

use penstock_api::{Bundle, Entry};

pub static BUNDLE: Bundle = Bundle {
    name: "network",
    replaces: &["org.apache.nifi:nifi-standard-nar"],
    components: &[
        Entry::driver::<listen_http::ListenHttp>(),
        Entry::driver::<listen_syslog::ListenSyslog>(),
        Entry::driver::<listen_tcp::ListenTcp>(),
        Entry::driver::<listen_udp::ListenUdp>(),
    ],
};
