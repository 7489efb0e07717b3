//! The `HTTP Protocols` property of the servers.

use penstock_api::{Choice, Fault};

#[derive(Choice, Clone, Copy, PartialEq)]
pub enum Protocols {
    /// HTTP/1.1.
    #[choice("HTTP_1_1", "http/1.1")]
    Http1,
    /// Whichever both sides have, which is always HTTP/1.1.
    #[choice("H2_HTTP_1_1", "h2 http/1.1")]
    Either,
    /// Only HTTP/2. It is refused.
    #[choice("H2", "h2")]
    Http2,
}

impl Protocols {
    pub fn check(self) -> Result<(), Fault> {
        match self {
            Protocols::Http2 => Err(Fault::unsupported("HTTP/2 is not served; set `HTTP Protocols` to `HTTP_1_1`")),
            _ => Ok(()),
        }
    }
}
