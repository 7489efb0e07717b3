//! Basic and Digest authentication.

use super::Request;
use super::head::Head;
use crate::http::parameter_between;
use base64::Engine;
use md5::{Digest, Md5};

pub struct Credentials {
    pub user: String,
    pub password: String,
    pub scheme: Scheme,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Scheme {
    /// Sent with every request.
    Basic,
    Digest,
    /// Whichever the server asks for, and only when it does.
    Asked,
}

/// In Latin-1 if it fits, as NiFi sends it.
pub fn basic(user: &str, password: &str) -> String {
    let text = format!("{user}:{password}");
    let latin1: Result<Vec<u8>, _> = text.chars().map(u8::try_from).collect();
    format!("Basic {}", base64::engine::general_purpose::STANDARD.encode(latin1.unwrap_or(text.into())))
}

impl Credentials {
    pub fn new(login: Option<(String, String)>, scheme: Scheme) -> Option<Credentials> {
        login.map(|(user, password)| Credentials { user, password, scheme })
    }

    pub(super) fn up_front(&self) -> Option<String> {
        (self.scheme == Scheme::Basic).then(|| basic(&self.user, &self.password))
    }

    /// The `Authorization` that meets one of a 401's challenges.
    pub(super) fn answer(&self, head: &Head, request: &Request) -> Option<String> {
        let challenges = |scheme: &'static str| {
            head.all("www-authenticate").filter_map(move |challenge| {
                Some(&challenge[challenge.to_ascii_lowercase().find(scheme)? + scheme.len()..])
            })
        };
        let nonce = crate::token::unguessable();
        let digest = challenges("digest ")
            .find_map(|challenge| self.digest(challenge, &request.method, request.target(), &nonce));
        match self.scheme {
            Scheme::Basic => None,
            Scheme::Digest => digest,
            Scheme::Asked => digest.or_else(|| challenges("basic").next().map(|_| basic(&self.user, &self.password))),
        }
    }

    fn digest(&self, challenge: &str, method: &str, target: &str, own_nonce: &str) -> Option<String> {
        let field = |name| parameter_between(challenge, ',', name);
        let (realm, nonce, algorithm) = (field("realm")?, field("nonce")?, field("algorithm").unwrap_or("MD5".into()));
        let function: fn(&[u8]) -> Vec<u8> = match algorithm.to_ascii_lowercase().trim_end_matches("-sess") {
            "md5" => |bytes| Md5::digest(bytes).to_vec(),
            "sha-256" => |bytes| ring::digest::digest(&ring::digest::SHA256, bytes).as_ref().to_vec(),
            _ => return None,
        };
        let hash = |parts: &[&str]| {
            function(parts.join(":").as_bytes()).iter().map(|byte| format!("{byte:02x}")).collect::<String>()
        };
        let (mut secret, action) = (hash(&[&self.user, &realm, &self.password]), hash(&[method, target]));
        if algorithm.to_ascii_lowercase().ends_with("-sess") {
            secret = hash(&[&secret, &nonce, own_nonce]);
        }
        let (response, protection) = match field("qop") {
            None => (hash(&[&secret, &nonce, &action]), String::new()),
            Some(offered) if offered.split(',').any(|qop| qop.trim() == "auth") => (
                hash(&[&secret, &nonce, "00000001", own_nonce, "auth", &action]),
                format!(", qop=auth, nc=00000001, cnonce=\"{own_nonce}\""),
            ),
            Some(_) => return None,
        };
        let opaque = field("opaque");
        let fields =
            [("username", &*self.user), ("realm", &realm), ("nonce", &nonce), ("uri", target), ("response", &response)];
        let fields = fields.into_iter().chain(opaque.as_deref().map(|opaque| ("opaque", opaque)));
        let quoted: Vec<_> = fields
            .map(|(name, value)| format!("{name}=\"{}\"", value.replace('\\', "\\\\").replace('"', "\\\"")))
            .collect();
        Some(format!("Digest {}, algorithm={algorithm}{protection}", quoted.join(", ")))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn gives_the_answer_of_rfc_2617s_example() {
        let credentials =
            Credentials { user: "Mufasa".into(), password: "Circle Of Life".into(), scheme: Scheme::Digest };
        let challenge =
            r#"realm="testrealm@host.com", qop="auth,auth-int", nonce="dcd98b7102dd2f0e8b11d0f600bfb0c093""#;
        let answer = credentials.digest(challenge, "GET", "/dir/index.html", "0a4f113b").unwrap();
        assert!(answer.contains(r#"response="6629fae49393a05397450978507c4ef1""#), "{answer}");
    }
}
