//! The control socket in the data directory, through which the node's own user and root have every right.

use crate::{Caller, Control, api, health_routes};
use axum::extract::connect_info::Connected;
use axum::extract::{ConnectInfo, Request};
use axum::middleware::map_request;
use axum::serve::IncomingStream;
use std::fs::{File, Permissions};
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use tokio::net::UnixListener;

/// A short path to a data directory's socket. The real one may be longer than a socket's address can be.
pub struct SocketPath(File);

impl SocketPath {
    pub fn of(data: &Path) -> io::Result<SocketPath> {
        File::open(data).map(SocketPath)
    }

    /// It holds for as long as `self` lives.
    pub fn path(&self) -> PathBuf {
        self.named("control.sock")
    }

    /// The same for another socket in that directory.
    pub fn named(&self, name: &str) -> PathBuf {
        format!("/proc/self/fd/{}/{name}", self.0.as_raw_fd()).into()
    }
}

/// Serves the API, health and metrics in the background.
pub fn serve_socket(control: Arc<Control>) -> io::Result<()> {
    let socket = SocketPath::of(&control.setup.data)?;
    // The node holds the directory's lock, so a socket that is there is a dead one's.
    let _ = std::fs::remove_file(socket.path());
    let listener = UnixListener::bind(socket.path())?;
    std::fs::set_permissions(socket.path(), Permissions::from_mode(0o600))?;
    let routes = api::router(control.clone()).merge(health_routes(control)).layer(map_request(identify));
    tokio::spawn(axum::serve(listener, routes.into_make_service_with_connect_info::<Peer>()).into_future());
    Ok(())
}

#[derive(Clone)]
struct Peer(Option<u32>);

impl Connected<IncomingStream<'_, UnixListener>> for Peer {
    fn connect_info(stream: IncomingStream<'_, UnixListener>) -> Peer {
        Peer(stream.io().peer_cred().ok().map(|peer| peer.uid()))
    }
}

/// The file's mode is not enough, since it is set only after the socket listens.
async fn identify(ConnectInfo(Peer(user)): ConnectInfo<Peer>, mut request: Request) -> Request {
    if let Some(user) = user.filter(|user| [0, rustix::process::geteuid().as_raw()].contains(user)) {
        request.extensions_mut().insert(Caller::with_every_right(format!("local user {user}")));
    }
    request
}
