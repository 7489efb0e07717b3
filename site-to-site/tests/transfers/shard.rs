//! Both protocols on glommio, as a node runs them.

use std::net::UdpSocket;
use std::time::Duration;

use futures_lite::future::or;
use penstock_site_to_site::runtime::Glommio;
use penstock_site_to_site::testing::{Memory, MemoryPorts};
use penstock_site_to_site::{Access, Context, Direction, NodeId, Port, quic};

use crate::fixtures::*;

fn on_shard(work: impl AsyncFnOnce(&Context)) {
    glommio::LocalExecutor::default().run(async {
        penstock_ring::open().unwrap();
        let turning = async {
            loop {
                penstock_ring::turn();
                glommio::timer::sleep(Duration::from_millis(1)).await;
            }
        };
        during(turning, work(&Context::new(Glommio))).await;
    });
}

#[test]
fn a_shard_serves_and_dials_quic() {
    on_shard(async |context| {
        let (sent, inbox, socket) = (assortment(), Memory::default(), UdpSocket::bind(ANY_PORT).unwrap());
        let port = Port { id: "in".into(), name: "in".into(), direction: Direction::Input, access: Access::Anyone };
        let (ports, outbox) = (MemoryPorts(vec![(port, inbox.clone())].into()), outbox(&sent));
        let peer = format!("localhost:{}", socket.local_addr().unwrap().port());
        let remote = quic::Remote::new(vec![peer], "in", tls("edge"));
        let server = quic::Server { node: NodeId(1), tls: tls("hub"), shard_ports: Vec::new() };
        let serving = async { panic!("{}", server.serve(context, socket, &ports).await) };
        during(or(serving, remote.push(context, NodeId(2), &outbox)), confirmed(&outbox, sent.len())).await;
        assert_same(&inbox.drain(), &sent);
    });
}

#[test]
fn a_shard_dials_nifis_protocols() {
    run(async {
        let (hub, sent) = (Hub::new(), assortment());
        for remote in nifi_remotes(&hub.serve_nifi(Some(tls("hub"))).await.0, "in", Some(tls("edge"))) {
            let flowfiles = sent.clone();
            let push = async move |context: &Context| {
                let outbox = outbox(&flowfiles);
                during(remote.push(context, &outbox), confirmed(&outbox, flowfiles.len())).await;
            };
            tokio::task::spawn_blocking(|| on_shard(push)).await.unwrap();
            assert_same(&hub.inbox.drain(), &sent);
        }
    });
}
