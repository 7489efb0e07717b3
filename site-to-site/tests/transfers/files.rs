//! The file client.

use std::path::Path;
use std::time::Duration;

use penstock_site_to_site::files::{self, Progress};
use penstock_site_to_site::{Attributes, Error, Target};
use tokio::task::spawn_blocking;

use crate::fixtures::*;

const PATIENCE: Duration = Duration::from_secs(60);

fn listing(directory: &Path) -> Vec<String> {
    let mut names: Vec<_> =
        directory.read_dir().unwrap().map(|it| it.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

#[test]
fn sends_a_tree_with_either_protocol() {
    let directory = tempfile::tempdir().unwrap();
    std::fs::create_dir(directory.path().join("sub")).unwrap();
    std::fs::write(directory.path().join("empty"), "").unwrap();
    std::fs::write(directory.path().join("sub/large"), vec![7; 300_000]).unwrap();
    run(async {
        let hub = Hub::new();
        let (address, url) = (hub.serve_quic(tls("hub")), hub.serve_nifi(None).await.0);
        let send = async |target| {
            let (paths, attributes) = ([directory.path().to_owned()], Attributes::from_iter([("site", "north")]));
            spawn_blocking(move || files::send(&target, &paths, &attributes, PATIENCE, |_| {})).await.unwrap()
        };
        for target in [Target::Penstock(remote(address, "in")), Target::Nifi(nifi_remotes(&url, "in", None).remove(0))]
        {
            assert_eq!(send(target).await, Ok(Progress { files: 2, bytes: 300_000, total: Some((2, 300_000)) }));
            let arrived = hub.inbox.drain();
            let attributes = ["filename", "path", "site"].map(|name| arrived[1].attributes.get(name).unwrap());
            assert_eq!((attributes, &arrived[1].content[..]), (["large", "sub/", "north"], &[7; 300_000][..]));
        }
        assert!(matches!(send(Target::Penstock(remote(address, "nowhere"))).await, Err(Error::Refused(_))));
    });
}

#[test]
fn receives_inside_the_directory_without_replacing_and_finishes_an_interrupted_commit() {
    let directory = tempfile::tempdir().unwrap();
    let stored = directory.path().join(".penstock/stored/ab-7");
    std::fs::create_dir_all(&stored).unwrap();
    std::fs::write(stored.join("0000000-a"), "committed before a crash").unwrap();
    run(async {
        let (hub, sent) = (Hub::new(), [flowfile("a", 10), flowfile("../escape", 100_000), flowfile(".penstock", 0)]);
        hub.outbox.extend(sent.clone());
        let (target, into) = (Target::Penstock(remote(hub.serve_quic(tls("hub")), "out")), directory.path().to_owned());
        let idle = Some(Duration::from_secs(2));
        let progress = spawn_blocking(move || files::receive(&target, &into, idle, |_| {})).await.unwrap();
        assert_eq!(progress, Ok(Progress { files: 3, bytes: 100_010, total: None }));
        assert_eq!(listing(directory.path()), [".._escape", ".penstock", ".penstock.1", "a", "a.1"]);
        assert_eq!(std::fs::read(directory.path().join("a.1")).unwrap(), sent[0].content);
        assert_eq!(std::fs::read(directory.path().join(".penstock/marks/ab")).unwrap(), b"7\n");
    });
}
