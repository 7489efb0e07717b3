//! Listeners and clients for HTTP, TCP, UDP and syslog.
//!
//! Every socket is on its shard's own ring. A listener acknowledges nothing before it is durable, and a client sends
//! nothing before it is.

mod calls;
mod client;
mod dial;
mod get_http;
mod handle_http_request;
mod handle_http_response;
mod http;
mod http_context_map;
mod invoke_http;
mod link;
mod listen_http;
mod listen_syslog;
mod listen_tcp;
mod listen_udp;
mod messages;
mod outlet;
mod parse_syslog;
mod parse_syslog_5424;
mod pool;
mod post_http;
pub mod proxy;
mod put_syslog;
mod put_tcp;
mod put_udp;
pub mod syslog;
mod token;

pub use http_context_map::HttpContextMap;

use penstock_api::{Bundle, Entry};

pub static BUNDLE: Bundle = Bundle {
    name: "network",
    replaces: &[
        "org.apache.nifi:nifi-standard-nar",
        "org.apache.nifi:nifi-http-context-map-nar",
        "org.apache.nifi:nifi-proxy-configuration-nar",
    ],
    components: &[
        Entry::driver::<get_http::GetHttp>(),
        Entry::driver::<handle_http_request::HandleHttpRequest>(),
        Entry::driver::<handle_http_response::HandleHttpResponse>(),
        Entry::driver::<invoke_http::InvokeHttp>(),
        Entry::driver::<listen_http::ListenHttp>(),
        Entry::driver::<listen_syslog::ListenSyslog>(),
        Entry::driver::<listen_tcp::ListenTcp>(),
        Entry::driver::<listen_udp::ListenUdp>(),
        Entry::processor::<parse_syslog::ParseSyslog>(),
        Entry::processor::<parse_syslog_5424::ParseSyslog5424>(),
        Entry::driver::<post_http::PostHttp>(),
        Entry::driver::<put_syslog::PutSyslog>(),
        Entry::driver::<put_tcp::PutTcp>(),
        Entry::driver::<put_udp::PutUdp>(),
        Entry::service::<http_context_map::StandardHttpContextMap>(),
        Entry::service::<proxy::StandardProxyConfigurationService>(),
    ],
    ..Bundle::BUILT_IN
};
