//! The SSL context services, and the [`SslContext`] that all of them provide.
//!
//! A component takes a `Service<SslContext>` and makes rustls configurations from it. Only TLS 1.2 and 1.3 are spoken,
//! and a client always checks the server's name.

mod context;
mod jks;
mod minifi_ssl_context_service;
mod names;
mod pem;
mod pem_encoded_ssl_context_provider;
mod standard_ssl_context_service;
mod store;
mod trust;

pub use context::{ClientAuth, SslContext};
pub use names::{NameStyle, Names};
pub use pem::Pem;
pub use rustls;

use penstock_api::{Bundle, Entry};

pub static BUNDLE: Bundle = Bundle {
    name: "tls",
    replaces: &["org.apache.nifi:nifi-ssl-context-service-nar"],
    components: &[
        Entry::service::<minifi_ssl_context_service::MinifiSslContextService>(),
        Entry::service::<pem_encoded_ssl_context_provider::PemEncodedSslContextProvider>(),
        Entry::service::<standard_ssl_context_service::StandardSslContextService>(),
    ],
    ..Bundle::BUILT_IN
};
