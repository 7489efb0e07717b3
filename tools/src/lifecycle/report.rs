//! What a supervisor says of itself: a line of JSON at each change, to whoever connects to its socket.

use penstock_control::SocketPath;
use serde::{Deserialize, Serialize};
use std::io::{self, BufRead, BufReader, Write};
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::time::Duration;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Report {
    pub state: State,
    /// How many times it has started the node.
    pub runs: u64,
    pub crashes: u64,
    pub last_crash: Option<String>,
    /// Why the node is not ready, if it has said.
    pub held_up_by: Option<String>,
    pub log: PathBuf,
}

#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    #[default]
    Starting,
    Running,
    /// To start the node again.
    Waiting,
    Stopping,
    Ended {
        code: u8,
        output: String,
    },
}

/// The byte that a client sends first.
#[derive(Clone, Copy)]
pub enum Request {
    Watch = b'w' as isize,
    Restart = b'r' as isize,
}

pub const SOCKET: &str = "supervisor.sock";

pub struct Reports(BufReader<UnixStream>);

impl Reports {
    pub fn ask(data: &Path, request: Request) -> io::Result<Reports> {
        let mut stream = UnixStream::connect(SocketPath::of(data)?.named(SOCKET))?;
        stream.write_all(&[request as u8]).map(|()| Reports::on(stream))
    }

    pub fn on(stream: UnixStream) -> Reports {
        Reports(BufReader::new(stream))
    }

    /// It fails with `WouldBlock` if there is no news in that time.
    pub fn next(&mut self, patience: Duration) -> io::Result<Report> {
        let mut line = String::new();
        self.0.get_ref().set_read_timeout(Some(patience))?;
        self.0.read_line(&mut line)?;
        Ok(serde_json::from_str(&line)?)
    }
}
