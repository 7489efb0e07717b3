//! Every component against real sockets on loopback.

mod client;
mod handle_http;
mod invoke_http;
mod listen_http;
mod listeners;
mod mock;
mod old_http;
mod proxies;
mod secure;
mod senders;

use penstock_api::{Entry, Registry, Runner, Setup};
use std::net::{TcpListener, UdpSocket};
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

fn entry(name: &str) -> Entry {
    *Registry { bundles: vec![&penstock_network::BUNDLE, &penstock_tls::BUNDLE], ..Registry::default() }
        .find(name)
        .expect(name)
}

/// Later properties replace earlier ones.
fn setup(name: &str, usual: &[(&str, &str)], changes: &[(&str, &str)]) -> Setup {
    let kept = usual.iter().filter(|usual| changes.iter().all(|change| change.0 != usual.0));
    Setup::new(entry(name), &kept.chain(changes).copied().collect::<Vec<_>>())
}

/// Below the ephemeral range, where no client's socket can take it meanwhile.
fn free_port() -> u16 {
    static TAKEN: AtomicU32 = AtomicU32::new(0);
    let candidates =
        std::iter::repeat_with(|| 12_000 + (std::process::id() * 499 + TAKEN.fetch_add(1, Relaxed)) % 18_000);
    let is_free =
        |port: &u16| TcpListener::bind(("127.0.0.1", *port)).is_ok() && UdpSocket::bind(("127.0.0.1", *port)).is_ok();
    candidates.map(|port| port as u16).find(is_free).unwrap()
}

#[track_caller]
fn assert_problem(setup: Setup, part: &str) {
    let problems = setup.problems();
    assert!(problems.iter().any(|problem| problem.contains(part)), "no `{part}` in {problems:?}");
}

/// Bytes that neither repeat soon nor compress well.
fn noise(length: usize) -> Vec<u8> {
    (0..length as u64).map(|n| (n.wrapping_mul(n).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 56) as u8).collect()
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(vec![], flate2::Compression::default());
    std::io::Write::write_all(&mut encoder, bytes).unwrap();
    encoder.finish().unwrap()
}

fn gunzip(bytes: &[u8]) -> Vec<u8> {
    let mut plain = vec![];
    std::io::Read::read_to_end(&mut flate2::read::GzDecoder::new(bytes), &mut plain).unwrap();
    plain
}

/// Runs until the component has dealt with all of its input.
fn drain(runner: &mut Runner) -> &mut Runner {
    runner.advance(std::time::Duration::ZERO).run_until(|runner| runner.queued() == 0).run()
}
