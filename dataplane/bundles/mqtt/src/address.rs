//! Where the brokers are.

use penstock_api::Fault;
use std::fmt;

#[derive(Clone, Debug, PartialEq)]
pub struct Address {
    pub is_secure: bool,
    pub host: String,
    pub port: u16,
}

impl Address {
    /// One with no scheme `is_secure` or not. Its messages do not quote the text, which might have a password.
    pub fn parse(text: &str, is_secure: bool) -> Result<Address, Fault> {
        let (scheme, rest) = text.split_once("://").unwrap_or((if is_secure { "ssl" } else { "tcp" }, text));
        let is_secure = match scheme.to_ascii_lowercase().as_str() {
            "tcp" | "mqtt" => false,
            "ssl" | "mqtts" => true,
            "ws" | "wss" => return Err(Fault::unsupported("WebSockets are not supported; use `tcp://` or `ssl://`")),
            _ => return Err(Fault::invalid("the scheme must be `tcp` or `ssl`")),
        };
        let rest = rest.trim_end_matches('/');
        let (host, port) = match rest.rsplit_once(':').filter(|_| !rest.ends_with(']')) {
            Some((host, port)) => (host, port.parse().ok()),
            None => (rest, Some(if is_secure { 8883 } else { 1883 })),
        };
        let host = host.trim_start_matches('[').trim_end_matches(']');
        let is_plain = !host.is_empty() && !host.contains(['/', '@', ' ', '?']);
        let port = port.filter(|_| is_plain);
        let port =
            port.ok_or_else(|| Fault::invalid("it must be a host and a port, such as `tcp://localhost:1883`"))?;
        Ok(Address { is_secure, host: host.into(), port })
    }
}

impl fmt::Display for Address {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Address { host, port, .. }, scheme) = (self, if self.is_secure { "ssl" } else { "tcp" });
        if host.contains(':') {
            write!(out, "{scheme}://[{host}]:{port}")
        } else {
            write!(out, "{scheme}://{host}:{port}")
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fills_in_the_scheme_and_the_port() {
        for (text, full) in [("a:1", "tcp://a:1"), ("SSL://a/", "ssl://a:8883"), ("mqtt://[::1]", "tcp://[::1]:1883")] {
            assert_eq!(Address::parse(text, false).unwrap().to_string(), full);
        }
        for text in ["", "tcp://", "tcp://a:b", "tcp://user:word@a:1", "tcp://a:1/path", "http://a", "ws://a"] {
            assert!(Address::parse(text, false).is_err(), "{text}");
        }
    }
}
