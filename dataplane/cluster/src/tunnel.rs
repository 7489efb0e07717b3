//! TLS to a ZooKeeper server, for a client library whose own would need a second library of ciphers.

use penstock_site_to_site::Tls;
use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::time::Duration;
use tokio::net::{TcpListener, TcpStream};
use tokio_rustls::TlsConnector;

/// Gives an address on loopback that leads to the server.
pub async fn open(server: String, tls: Tls) -> io::Result<SocketAddr> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
    let address = listener.local_addr()?;
    tokio::spawn(async move {
        loop {
            let Ok((near, _)) = listener.accept().await else {
                tokio::time::sleep(Duration::from_millis(100)).await;
                continue;
            };
            let (server, tls) = (server.clone(), tls.clone());
            tokio::spawn(async move {
                if let Err(error) = carry(near, &server, &tls).await {
                    tracing::warn!("no TLS connection to ZooKeeper at {server}: {error}");
                }
            });
        }
    });
    Ok(address)
}

async fn carry(mut near: TcpStream, server: &str, tls: &Tls) -> io::Result<()> {
    if !is_of_this_user(near.peer_addr()?, near.local_addr()?)? {
        return Err(io::Error::other("another user of this machine has tried to use the node's certificate"));
    }
    let host = server.rsplit_once(':').map_or(server, |parts| parts.0).trim_matches(['[', ']']);
    let name = host.to_owned().try_into().map_err(io::Error::other)?;
    let connecting = async {
        let far = TcpStream::connect(server).await?;
        far.set_nodelay(true).and(near.set_nodelay(true))?;
        TlsConnector::from(tls.client_config()).connect(name, far).await
    };
    let mut far = tokio::time::timeout(Duration::from_secs(10), connecting).await??;
    let (mut near, mut far) = (near.split(), tokio::io::split(&mut far));
    // Whichever way it ends, the client sees that and dials again.
    let _ =
        futures_lite::future::or(tokio::io::copy(&mut near.0, &mut far.1), tokio::io::copy(&mut far.0, &mut near.1))
            .await;
    Ok(())
}

/// Anyone on the machine can dial loopback, but the kernel says whose each socket is.
fn is_of_this_user(from: SocketAddr, to: SocketAddr) -> io::Result<bool> {
    let spelled = |address: SocketAddr| match address {
        SocketAddr::V4(it) => format!("{:08X}:{:04X}", u32::from_ne_bytes(it.ip().octets()), it.port()),
        SocketAddr::V6(_) => String::new(),
    };
    let (from, to, user) = (spelled(from), spelled(to), rustix::process::geteuid().as_raw().to_string());
    const ESTABLISHED: &str = "01";
    Ok(std::fs::read_to_string("/proc/self/net/tcp")?.lines().any(|line| {
        let fields = Vec::from_iter(line.split_whitespace());
        fields.get(1..4) == Some(&[&from, &to, ESTABLISHED]) && fields.get(7) == Some(&user.as_str())
    }))
}
