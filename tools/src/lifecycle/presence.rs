//! What a node does so that it can be found, and so that systemd or the supervisor knows how it is.

use super::process::Role;
use crate::settings::Settings;
use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Write};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixDatagram};
use std::path::Path;

/// What the supervisor tells a node that it starts.
#[derive(clap::ValueEnum, Clone, Copy, PartialEq, Eq)]
pub enum Supervised {
    First,
    /// The flags that are meant for one start, such as those that discard something, have had it.
    Again,
}

pub struct Presence {
    _lock: Option<File>,
    is_supervised: bool,
    systemd: Option<OsString>,
}

pub(super) const OPEN: &str = "X_PENSTOCK_OPEN=1";
pub(super) const READY: &str = "READY=1";
pub(super) const STATUS: &str = "STATUS=";

impl Presence {
    /// For a node that has locked its volumes.
    pub fn claim(data: &Path, settings: &Settings) -> Presence {
        let lock = Role::Node.claim(data, super::time_to_stop(settings)).inspect_err(|error| {
            tracing::warn!("`penstock status` and `penstock stop` will not find this node: {error}");
        });
        let systemd = std::env::var_os("NOTIFY_SOCKET");
        let presence = Presence { _lock: lock.ok().flatten(), is_supervised: settings.supervised.is_some(), systemd };
        presence.tell(OPEN);
        presence
    }

    pub fn is_supervised(&self) -> bool {
        self.is_supervised
    }

    pub fn is_under_systemd(&self) -> bool {
        self.systemd.is_some()
    }

    /// Why it is not ready.
    pub fn held_up_by(&self, cause: &str) {
        self.tell(&format!("{STATUS}{}", cause.replace('\n', " ")));
    }

    pub fn ready(&self) {
        self.tell(&format!("{STATUS}\n{READY}"));
    }

    pub fn stopping(&self) {
        self.tell("STOPPING=1");
    }

    /// The supervisor reads the words of `sd_notify` from standard output. A node outlives either listener.
    fn tell(&self, message: &str) {
        if self.is_supervised {
            let _ = writeln!(io::stdout(), "{message}");
        } else if let Some(Err(error)) = self.systemd.as_ref().map(|socket| notify(socket, message)) {
            tracing::warn!("cannot notify the service manager at NOTIFY_SOCKET: {error}");
        }
    }
}

fn notify(socket: &OsString, message: &str) -> io::Result<()> {
    let address = match socket.as_encoded_bytes() {
        [b'@', name @ ..] => SocketAddr::from_abstract_name(name)?,
        _ => SocketAddr::from_pathname(socket)?,
    };
    let sender = UnixDatagram::unbound()?;
    sender.set_write_timeout(Some(std::time::Duration::from_secs(1)))?;
    sender.send_to_addr(message.as_bytes(), &address).map(drop)
}
