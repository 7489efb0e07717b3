//! The processors with a cache server outside the node.

use crate::{Pairs, entry, setup, values};
use penstock_api::{Runner, Setup};
use penstock_tls::SslContext;
use penstock_tls::rustls::pki_types::pem::PemObject;
use penstock_tls::rustls::pki_types::{CertificateDer, PrivateKeyDer};
use penstock_tls::rustls::{ServerConfig, ServerConnection, StreamOwned};
use std::collections::HashMap;
use std::io::{self, Read, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};

/// What NiFi's server does, with faults to choose from.
#[derive(Default)]
struct Cache {
    /// With their revisions.
    entries: HashMap<String, (i64, Vec<u8>)>,
    /// Another client stores this under the key just after the next `fetch`.
    rival: Option<&'static str>,
    /// It answers every request with these bytes alone.
    garbles: Option<&'static [u8]>,
}

type Shared = Arc<Mutex<Cache>>;

impl Cache {
    fn put(&mut self, key: &str, value: impl Into<Vec<u8>>) {
        let revision = self.entries.get(key).map_or(0, |entry| entry.0 + 1);
        self.entries.insert(key.into(), (revision, value.into()));
    }

    fn text(&self, key: &str) -> Option<String> {
        self.entries.get(key).map(|entry| String::from_utf8_lossy(&entry.1).into())
    }

    fn answer(&mut self, operation: &[u8], key: &str, stream: &mut impl Read) -> io::Result<Vec<u8>> {
        let (revision, old) = self.entries.get(key).cloned().unwrap_or((-1, vec![]));
        let old = [&(old.len() as u32).to_be_bytes()[..], &old].concat();
        let (may_store, reply) = match operation {
            b"fetch" => {
                self.rival.take().into_iter().for_each(|value| self.put(key, value));
                return Ok([&revision.to_be_bytes()[..], &old].concat());
            }
            b"remove" => return Ok(vec![self.entries.remove(key).is_some().into()]),
            b"put" => (true, vec![1]),
            b"getAndPutIfAbsent" => (revision < 0, old),
            b"replace" => {
                let is_current = read(stream, 8)? == revision.to_be_bytes() || revision < 0;
                (is_current, vec![is_current.into()])
            }
            _ => panic!("no operation {operation:?}"),
        };
        let value = read_sized(stream, 4)?;
        if may_store {
            self.put(key, value);
        }
        Ok(reply)
    }
}

fn read(stream: &mut impl Read, length: usize) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; length];
    stream.read_exact(&mut bytes).map(|()| bytes)
}

fn read_sized(stream: &mut impl Read, prefix: usize) -> io::Result<Vec<u8>> {
    let length = read(stream, prefix)?.into_iter().fold(0, |sum, byte| sum << 8 | usize::from(byte));
    read(stream, length)
}

fn converse(mut stream: impl Read + Write, cache: &Shared) -> io::Result<()> {
    assert_eq!(read(&mut stream, 8)?, b"NiFi\0\0\0\x02");
    stream.write_all(&[20])?;
    loop {
        let (operation, key) = (read_sized(&mut stream, 2)?, read_sized(&mut stream, 4)?);
        let cache = &mut *cache.lock().unwrap();
        let reply = cache.answer(&operation, str::from_utf8(&key).unwrap(), &mut stream)?;
        stream.write_all(cache.garbles.unwrap_or(&reply))?;
    }
}

/// Starts a server, and a component that uses it.
fn start(setup: Setup, client: Pairs, tls: Option<Arc<ServerConfig>>) -> (Runner, Shared) {
    let (listener, cache) = (TcpListener::bind("127.0.0.1:0").unwrap(), Shared::default());
    let (port, served) = (listener.local_addr().unwrap().port().to_string(), cache.clone());
    std::thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let (cache, tls) = (served.clone(), tls.clone());
            std::thread::spawn(move || match tls {
                Some(tls) => converse(StreamOwned::new(ServerConnection::new(tls).unwrap(), stream), &cache),
                None => converse(stream, &cache),
            });
        }
    });
    let address = [("Server Hostname", "127.0.0.1"), ("Server Port", &port), ("Use Built-in Cache", "false")];
    (setup.service("cache", entry("MapCacheClientService"), &[&address, client].concat()).shards(2).start(), cache)
}

fn user(name: &str, more: Pairs) -> Setup {
    let key = if ["Wait", "Notify"].contains(&name) { "Release Signal Identifier" } else { "Cache Entry Identifier" };
    setup(name, &[&[(key, "${k}"), ("Distributed Cache Service", "cache")], more].concat())
}

/// Sends one FlowFile, and waits until it has come out there.
#[track_caller]
fn send<'a>(runner: &'a mut Runner, key: &str, content: &str, to: &str) -> &'a mut Runner {
    runner.clear().enqueue(content, &[("k", key)]).run_until(|runner| !runner.files(to).is_empty())
}

#[test]
fn duplicates_are_recorded_in_nifis_form_and_age_off() {
    let detect = user("DetectDuplicate", &[("FlowFile Description", "mine"), ("Age Off Duration", "1 hour")]);
    let (mut runner, cache) = start(detect, &[], None);
    cache.lock().unwrap().put("old", b"\0\0\0\0\0\0\0\0theirs");
    send(send(&mut runner, "a", "", "non-duplicate"), "a", "", "duplicate");
    assert_eq!(values(runner.files("duplicate"), "original.flowfile.description"), ["mine"]);
    send(&mut runner, "old", "", "non-duplicate");
    assert_eq!(&cache.lock().unwrap().entries["old"].1[8..], b"mine");
}

#[test]
fn values_are_put_kept_and_fetched() {
    for (strategy, to, left) in [("replace", "success", "two"), ("keeporiginal", "failure", "one")] {
        let (mut runner, cache) =
            start(user("PutDistributedMapCache", &[("Cache Update Strategy", strategy)]), &[], None);
        send(send(&mut runner, "a", "one", "success"), "a", "two", to);
        assert_eq!(cache.lock().unwrap().text("a").unwrap(), left);
    }
    let (mut runner, cache) = start(user("FetchDistributedMapCache", &[]), &[], None);
    cache.lock().unwrap().put("a", "stored");
    assert_eq!(send(send(&mut runner, "b", "", "not-found"), "a", "", "success").texts("success"), ["stored"]);
}

#[test]
fn notify_keeps_a_rivals_count() {
    let (mut runner, cache) = start(user("Notify", &[]), &[], None);
    cache.lock().unwrap().rival = Some(r#"{"counts":{"default":5}}"#);
    send(&mut runner, "a", "", "success");
    assert_eq!(
        cache.lock().unwrap().text("a").unwrap(),
        r#"{"counts":{"default":6},"attributes":{},"releasableCount":0}"#
    );
}

#[test]
fn wait_asks_again_and_spends_no_rivals_count() {
    let (mut runner, cache) = start(user("Wait", &[("Wait Mode", "keep")]), &[], None);
    // The first look finds nothing.
    cache.lock().unwrap().rival = Some(r#"{"counts":{"default":1}}"#);
    send(&mut runner, "a", "", "success");
    assert_eq!(cache.lock().unwrap().text("a"), None);

    cache.lock().unwrap().put("b", r#"{"counts":{"default":1}}"#);
    cache.lock().unwrap().rival = Some(r#"{"counts":{"default":2}}"#);
    assert_eq!(values(send(&mut runner, "b", "", "success").files("success"), "wait.counter.total"), ["2"]);
}

#[test]
fn a_server_that_misbehaves_fails_the_flowfile_and_is_dialled_again() {
    let (mut runner, cache) =
        start(user("FetchDistributedMapCache", &[]), &[("Communications Timeout", "1 sec")], None);
    for (reply, cause) in [(&b"\0\0"[..], "timed out after 1s"), (&[0x7f; 12], "over the limit")] {
        cache.lock().unwrap().garbles = Some(reply);
        assert!(send(&mut runner, "a", "", "failure").bulletins().iter().any(|text| text.contains(cause)));
    }
    cache.lock().unwrap().garbles = None;
    send(&mut runner, "a", "", "not-found");
}

#[test]
fn a_signal_is_not_lost_while_its_server_misbehaves() {
    let (mut runner, cache) = start(user("Notify", &[]), &[], None);
    cache.lock().unwrap().garbles = Some(&[0x7f; 12]);
    runner.enqueue("", &[("k", "a")]).run_until(|runner| !runner.bulletins().is_empty()).assert_routed(&[]);
    cache.lock().unwrap().garbles = None;
    runner.run_until(|runner| !runner.files("success").is_empty());
}

#[test]
fn a_server_is_reached_over_tls() {
    const KEYS: &str = concat!(env!("CARGO_TARGET_TMPDIR"), "/cache-keys");
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/../tls/tests/tls/make-keys");
    let made = std::process::Command::new(script).arg(KEYS).output().unwrap();
    assert!(made.status.success(), "this test needs OpenSSL 3: {}", String::from_utf8_lossy(&made.stderr));
    let store = |name| format!("{KEYS}/{name}.pem");
    let chain = vec![CertificateDer::from_pem_file(store("server")).unwrap()];
    let key = PrivateKeyDer::from_pem_file(store("server.key")).unwrap();
    let config = ServerConfig::builder_with_provider(SslContext::default().client_config().crypto_provider().clone());
    let config =
        config.with_safe_default_protocol_versions().unwrap().with_no_client_auth().with_single_cert(chain, key);
    let put = user("PutDistributedMapCache", &[]).service(
        "ssl",
        entry("SSLContextService"),
        &[("CA Certificate", &store("ca"))],
    );
    let (mut runner, cache) = start(put, &[("SSL Context Service", "ssl")], Some(config.unwrap().into()));
    send(&mut runner, "a", "secret", "success");
    assert_eq!(cache.lock().unwrap().text("a").unwrap(), "secret");
}

#[test]
fn the_built_in_cache_can_stand_in_for_another_hosts() {
    let client = [("Server Hostname", "cache.invalid"), ("Server Port", "4997"), ("Use Built-in Cache", "true")];
    let mut runner = user("DetectDuplicate", &[]).service("cache", entry("MapCacheClientService"), &client).start();
    send(send(&mut runner, "a", "", "non-duplicate"), "a", "", "duplicate");
}
