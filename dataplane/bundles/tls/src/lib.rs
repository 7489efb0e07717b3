//! The SSL context services, and the [`SslContext`] that all of them provide.
//!
//! A component takes a `Service<SslContext>` and makes rustls configurations from it. Only TLS 1.2 and 1.3 are spoken,
//! and a client always checks the server's name.

mod context;
mod names;
mod trust;

pub use context::{ClientAuth, SslContext};
pub use names::{NameStyle, Names};
pub use rustls;

use penstock_api::Bundle;

pub static BUNDLE: Bundle =
    Bundle { name: "tls", replaces: &["org.apache.nifi:nifi-ssl-context-service-nar"], components: &[] };
