use std::net::UdpSocket;
use std::time::Duration;

use penstock_site_to_site::runtime::Tokio;
use penstock_site_to_site::testing::{Memory, MemoryPorts};
use penstock_site_to_site::{Access, Context, Direction, NodeId, Port, Tls, TlsFiles, certs, quic};

use crate::{bench, error};

#[test]
fn site_to_site_counts_what_the_port_has_stored() {
    let directory = tempfile::tempdir().unwrap();
    certs::make(directory.path(), &[certs::Node { name: "node".into(), hosts: vec!["127.0.0.1".into()] }], 1).unwrap();
    let (certificate, socket) = (directory.path().join("node.pem"), UdpSocket::bind("127.0.0.1:0").unwrap());
    let target = format!("site-to-site quic://{} --cert {}", socket.local_addr().unwrap(), certificate.display());
    let client = std::thread::spawn(move || {
        (bench(&format!("{target} in -n 3000 -c 2 -s 100")), error(&format!("{target} nowhere -c 1")).to_string())
    });

    let (tls, inbox) = (Tls::load(TlsFiles::beside(certificate, None, None)).unwrap(), Memory::default());
    let port = Port { id: "in".into(), name: "in".into(), direction: Direction::Input, access: Access::Anyone };
    let (ports, context) = (MemoryPorts(vec![(port, inbox.clone())].into()), Context::new(Tokio));
    let server = quic::Server { node: NodeId(1), tls, shard_ports: Vec::new() };
    let serving = async {
        tokio::select! {
            error = server.serve(&context, socket, &ports) => panic!("{error}"),
            () = async { while !client.is_finished() { tokio::time::sleep(Duration::from_millis(10)).await } } => {}
        }
    };
    Tokio::block_on(serving).unwrap();

    let ((report, refusal), arrived) = (client.join().unwrap(), inbox.drain());
    assert_eq!((report.accepted, report.accepted_bytes), (3000, 300_000));
    let mut names: Vec<_> = arrived.iter().map(|flowfile| flowfile.attributes.get("filename").unwrap()).collect();
    names.sort();
    assert_eq!(names, Vec::from_iter((0..3000).map(|number| format!("seq={number:012}"))));
    assert!(refusal.contains("no public input port"), "{refusal}");
}
