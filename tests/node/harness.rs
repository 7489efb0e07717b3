//! Starting the binary, talking to it, and stopping it.

use std::fs::File;
use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output};
use std::time::{Duration, Instant};

pub use crate::PROGRAM;
pub const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// A temporary directory, which is the working directory of all that it runs.
pub struct Scratch(tempfile::TempDir);

/// Dropping it is `kill -9`.
pub struct Node {
    process: Child,
    log: PathBuf,
    pub health: u16,
}

impl Scratch {
    pub fn new() -> Scratch {
        Scratch(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> &Scratch {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), content).unwrap();
        self
    }

    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(PROGRAM);
        // Nodes that run side by side must not meet on the default port.
        command.args(args).current_dir(self.0.path()).env("PENSTOCK_API", "off");
        command
    }

    /// The exit code, and all that it wrote.
    pub fn penstock(&self, args: &[&str]) -> (i32, String) {
        outcome(&self.command(args).output().unwrap())
    }

    /// Runs a flow, on two shards unless told otherwise, and waits until it is ready.
    #[track_caller]
    pub fn start(&self, flow: &str, options: &[&str]) -> Node {
        self.spawn(self.command(&[&["run", flow], options].concat()))
    }

    /// The same for a command that is ready but for its `--health`.
    #[track_caller]
    pub fn spawn(&self, mut command: Command) -> Node {
        let health = free_port();
        let log = self.path(&format!("{health}.log"));
        command.args(["--health", &format!("127.0.0.1:{health}")]).env("PENSTOCK_SHARDS", "2");
        let mut node = Node { process: command.stderr(File::create(&log).unwrap()).spawn().unwrap(), log, health };
        node.until(|node| request(node.health, "GET", "/health", b"").is_some_and(|reply| reply.0 == 200));
        node
    }

    /// The finished files in a directory, by name.
    pub fn files(&self, directory: &str) -> Vec<PathBuf> {
        let entries = std::fs::read_dir(self.path(directory)).into_iter().flatten().map(|entry| entry.unwrap());
        let finished = entries.filter(|entry| !entry.file_name().to_string_lossy().starts_with('.'));
        let mut paths: Vec<_> = finished.map(|entry| entry.path()).collect();
        paths.sort();
        paths
    }
}

impl Node {
    #[track_caller]
    pub fn until(&mut self, mut condition: impl FnMut(&Node) -> bool) -> &mut Node {
        let began = Instant::now();
        while !condition(self) {
            assert!(self.process.try_wait().unwrap().is_none(), "the node ended by itself:\n{}", self.log());
            assert!(began.elapsed() < Duration::from_secs(120), "it never came about:\n{}", self.log());
            std::thread::sleep(Duration::from_millis(10));
        }
        self
    }

    pub fn get(&self, path: &str) -> String {
        request(self.health, "GET", path, b"").expect("the node answers").1
    }

    /// The sum of the samples whose line begins with the text.
    pub fn metric(&self, start: &str) -> f64 {
        let page = self.get("/metrics");
        let samples = page.lines().filter(|line| line.starts_with(start));
        samples.map(|line| line.rsplit(' ').next().unwrap().parse::<f64>().unwrap()).sum()
    }

    pub fn log(&self) -> String {
        std::fs::read_to_string(&self.log).unwrap()
    }

    pub fn signal(&self, signal: rustix::process::Signal) {
        rustix::process::kill_process(rustix::process::Pid::from_child(&self.process), signal).unwrap();
    }

    pub fn id(&self) -> u32 {
        self.process.id()
    }

    /// SIGTERM, which must end it with success.
    #[track_caller]
    pub fn stop(mut self) {
        self.signal(rustix::process::Signal::TERM);
        assert!(self.process.wait().unwrap().success(), "{}", self.log());
    }
}

impl Drop for Node {
    fn drop(&mut self) {
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}

/// Below the ephemeral range, so that no client's own end can take it.
pub fn free_port() -> u16 {
    let mut ports = std::iter::repeat_with(|| fastrand::u16(20_000..32_000));
    ports.find(|port| TcpListener::bind(("127.0.0.1", *port)).is_ok()).unwrap()
}

/// The status and the body, or `None` if there is no reply.
pub fn request(port: u16, method: &str, path: &str, body: &[u8]) -> Option<(u16, String)> {
    let mut stream = TcpStream::connect(("127.0.0.1", port)).ok()?;
    let head = format!(
        "{method} {path} HTTP/1.1\r\nHost: test\r\nConnection: close\r\nContent-Length: {}\r\n\r\n",
        body.len()
    );
    let mut reply = String::new();
    stream.write_all(&[head.as_bytes(), body].concat()).and_then(|()| stream.read_to_string(&mut reply)).ok()?;
    Some((reply.get(9..12)?.parse().ok()?, reply.split_once("\r\n\r\n")?.1.into()))
}

/// Runs another program, which must succeed, and gives what it wrote.
#[track_caller]
pub fn tool(program: impl AsRef<Path>, args: &[&str]) -> String {
    let program = program.as_ref();
    let output = Command::new(program)
        .args(args)
        .output()
        .unwrap_or_else(|error| panic!("this test needs {program:?}: {error}"));
    let (code, text) = outcome(&output);
    assert_eq!(code, 0, "{program:?}: {text}");
    text
}

#[track_caller]
pub fn eventually(mut condition: impl FnMut() -> bool) {
    let began = Instant::now();
    while !condition() {
        assert!(began.elapsed() < Duration::from_secs(120), "it never came about");
        std::thread::sleep(Duration::from_millis(20));
    }
}

fn outcome(output: &Output) -> (i32, String) {
    (output.status.code().unwrap_or(-1), String::from_utf8_lossy(&[&output.stdout[..], &output.stderr].concat()).into())
}
