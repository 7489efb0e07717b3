//! Binding a port that may be taken only by the remains of a connection.

use std::io::{self, ErrorKind};
use std::net::SocketAddr;
use std::time::Duration;
use tokio::net::{TcpListener, TcpStream};

/// A client that polls a closed port in the ephemeral range can connect to itself, and leave the port in TIME_WAIT for
/// a minute. That must not keep the node from starting, so only a real listener is an error.
pub async fn serve<Work: Future<Output: Send> + Send + 'static>(
    address: SocketAddr,
    work: impl FnOnce(TcpListener) -> Work + Send + 'static,
) -> io::Result<()> {
    let mut listener = match TcpListener::bind(address).await {
        Err(error) if error.kind() == ErrorKind::AddrInUse && !has_listener(address).await => {
            tracing::warn!("{address} is held by a connection that is closing; it is served as soon as it is free");
            None
        }
        other => Some(other?),
    };
    tokio::spawn(async move {
        loop {
            match listener {
                Some(listener) => return work(listener).await,
                None => tokio::time::sleep(Duration::from_millis(100)).await,
            }
            listener = TcpListener::bind(address).await.ok();
        }
    });
    Ok(())
}

async fn has_listener(address: SocketAddr) -> bool {
    TcpStream::connect(address).await.is_ok_and(|stream| stream.local_addr().ok() != stream.peer_addr().ok())
}

#[cfg(test)]
mod tests {
    use super::*;
    use socket2::{Domain, Socket, Type};

    #[tokio::test]
    async fn a_port_that_a_client_holds_is_served_once_it_is_free() {
        let client = Socket::new(Domain::IPV4, Type::STREAM, None).unwrap();
        client.bind(&SocketAddr::from(([127, 0, 0, 1], 0)).into()).unwrap();
        let address = client.local_addr().unwrap().as_socket().unwrap();
        client.connect(&address.into()).unwrap();
        let hold = async |_listener: TcpListener| std::future::pending::<()>().await;
        serve(address, hold).await.unwrap();
        client.set_linger(Some(Duration::ZERO)).unwrap();
        drop(client);
        let served = async {
            while !has_listener(address).await {
                tokio::time::sleep(Duration::from_millis(20)).await;
            }
        };
        tokio::time::timeout(Duration::from_secs(30), served).await.unwrap();
        assert_eq!(serve(address, hold).await.unwrap_err().kind(), ErrorKind::AddrInUse);
    }
}
