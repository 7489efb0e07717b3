//! Decides whether a server is the one that is meant.

use data_encoding::BASE64;
use penstock_api::{Error, Result};
use ring::hmac;
use russh::client::Handler;
use russh::keys::{Algorithm, HashAlg, PublicKey, PublicKeyOrCertificate, parse_public_key_base64};
use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::Path;
use std::sync::{Arc, Mutex, OnceLock};

/// The first key of each server that no file names.
static FIRST_SEEN: Mutex<BTreeMap<String, PublicKey>> = Mutex::new(BTreeMap::new());

/// The keys of one server, for one connection.
pub struct HostKeys {
    /// As `known_hosts` spells it.
    name: String,
    trusted: Vec<PublicKey>,
    revoked: Vec<PublicKey>,
    /// Whether only `trusted` will do.
    is_closed: bool,
    /// Why the key was refused, or else a warning that it was taken on trust.
    pub remark: Arc<OnceLock<String>>,
}

impl HostKeys {
    /// It blocks. The file is read for each connection, so it can be edited while the flow runs.
    pub fn read(host: &str, port: u16, file: Option<&Path>, is_strict: bool) -> Result<HostKeys> {
        let usual = std::env::home_dir().map(|home| home.join(".ssh/known_hosts")).filter(|_| is_strict);
        let text = match file.or(usual.as_deref()).map(|path| (path, std::fs::read(path))) {
            Some((_, Ok(bytes))) => bytes,
            Some((path, Err(error))) if file.is_some() || error.kind() != ErrorKind::NotFound => {
                return Err(Error::from(error).context(format_args!("cannot read {}", path.display())));
            }
            _ => vec![],
        };
        let name = if port == 22 { host.to_lowercase() } else { format!("[{}]:{port}", host.to_lowercase()) };
        Ok(HostKeys::parse(name, &String::from_utf8_lossy(&text), is_strict))
    }

    /// A server has several keys, and shows the first that it is asked for.
    pub fn prefer_known(&self, algorithms: &mut [Algorithm]) {
        let first_seen = FIRST_SEEN.lock().expect("nothing panics under it").get(&self.name).cloned();
        let known = if self.is_closed { &self.trusted } else { first_seen.as_slice() };
        let fits = |algorithm: &Algorithm, key: &PublicKey| match (algorithm, key.algorithm()) {
            (Algorithm::Rsa { .. }, Algorithm::Rsa { .. }) => true,
            (wanted, own) => *wanted == own,
        };
        algorithms.sort_by_key(|algorithm| !known.iter().any(|key| fits(algorithm, key)));
    }

    fn parse(name: String, text: &str, is_strict: bool) -> HostKeys {
        let mut keys =
            HostKeys { name, trusted: vec![], revoked: vec![], is_closed: is_strict, remark: Arc::default() };
        for line in text.lines().filter(|line| !line.trim_start().starts_with('#')) {
            let mut words = line.split_whitespace().peekable();
            let marker = words.next_if(|word| word.starts_with('@'));
            if !words.next().is_some_and(|patterns| names(patterns, &keys.name)) {
                continue;
            }
            // A line that cannot be used still shows that the server was meant to be checked.
            keys.is_closed |= marker != Some("@revoked");
            let key = words.nth(1).and_then(|key| parse_public_key_base64(key).ok());
            match marker {
                None => keys.trusted.extend(key),
                Some("@revoked") => keys.revoked.extend(key),
                Some(_) => {}
            }
        }
        keys
    }

    /// Whether to go on, and what is to be said of it.
    fn judge(&self, key: &PublicKey) -> (bool, Option<&'static str>) {
        let is_it = |known: &PublicKey| known.key_data() == key.key_data();
        if self.revoked.iter().any(is_it) {
            return (false, Some("is revoked"));
        }
        if self.is_closed {
            let is_trusted = self.trusted.iter().any(is_it);
            return (
                is_trusted,
                (!is_trusted).then_some("is not among those known for it; check it, and add it to the `Host Key File`"),
            );
        }
        let mut first_seen = FIRST_SEEN.lock().expect("nothing panics under it");
        match first_seen.get(&self.name) {
            Some(first) if is_it(first) => (true, None),
            Some(_) => (false, Some("is not the one that it showed before; check it, and add it to a `Host Key File`")),
            None => {
                first_seen.insert(self.name.clone(), key.clone());
                (true, Some("is trusted unchecked, since it is the first; add it to a `Host Key File`"))
            }
        }
    }
}

impl Handler for HostKeys {
    type Error = russh::Error;

    async fn check_server_key(&mut self, shown: &PublicKeyOrCertificate) -> Result<bool, russh::Error> {
        let PublicKeyOrCertificate::PublicKey { key, .. } = shown else { return Ok(false) };
        let (is_accepted, remark) = self.judge(key);
        if let Some(remark) = remark {
            self.remark
                .get_or_init(|| format!("the host key {} of {} {remark}", key.fingerprint(HashAlg::Sha256), self.name));
        }
        Ok(is_accepted)
    }
}

/// Whether the first field of a line stands for a server.
fn names(patterns: &str, name: &str) -> bool {
    if let Some((salt, hash)) = patterns.strip_prefix("|1|").and_then(|rest| rest.split_once('|')) {
        let [salt, hash] = [salt, hash].map(|text| BASE64.decode(text.as_bytes()).unwrap_or_default());
        return hmac::verify(&hmac::Key::new(hmac::HMAC_SHA1_FOR_LEGACY_USE_ONLY, &salt), name.as_bytes(), &hash)
            .is_ok();
    }
    let fits = |pattern: &str| glob(pattern.to_lowercase().as_bytes(), name.as_bytes());
    patterns.split(',').any(fits) && !patterns.split(',').filter_map(|pattern| pattern.strip_prefix('!')).any(fits)
}

fn glob(pattern: &[u8], name: &[u8]) -> bool {
    match (pattern, name) {
        ([b'*', rest @ ..], _) => (0..=name.len()).any(|skipped| glob(rest, &name[skipped..])),
        ([wanted, rest @ ..], [found, others @ ..]) => (*wanted == b'?' || wanted == found) && glob(rest, others),
        _ => pattern.is_empty() && name.is_empty(),
    }
}

#[cfg(test)]
mod tests {
    use super::names;

    #[test]
    fn reads_wildcards_and_negations() {
        let patterns = "other,*.Example.org,!bad.example.org,[host?]:2222";
        for (name, is_named) in [
            ("a.example.org", true),
            ("[host1]:2222", true),
            ("bad.example.org", false),
            ("example.org", false),
            ("[a.example.org]:2222", false),
        ] {
            assert_eq!(names(patterns, name), is_named, "{name}");
        }
    }
}
