//! A blocking HTTP client that sends exactly the bytes that a test gives it.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::time::Duration;

pub struct Client<S = TcpStream>(pub BufReader<S>);

/// A request or a response.
#[derive(Clone, Debug, Default)]
pub struct Message {
    pub line: String,
    pub headers: Vec<(String, String)>,
    pub body: Vec<u8>,
}

pub fn connect(port: u16) -> TcpStream {
    let stream = TcpStream::connect(("127.0.0.1", port)).unwrap();
    stream.set_read_timeout(Some(Duration::from_secs(50))).unwrap();
    stream.set_nodelay(true).unwrap();
    stream
}

pub fn request(line: &str, headers: &[&str], body: impl AsRef<[u8]>) -> Vec<u8> {
    let (headers, body) = (headers.iter().map(|header| format!("{header}\r\n")).collect::<String>(), body.as_ref());
    [format!("{line} HTTP/1.1\r\nHost: test\r\n{headers}Content-Length: {}\r\n\r\n", body.len()).as_bytes(), body]
        .concat()
}

impl Client {
    pub fn new(port: u16) -> Client {
        Client(BufReader::new(connect(port)))
    }
}

impl<S: Read + Write> Client<S> {
    pub fn send(&mut self, bytes: impl AsRef<[u8]>) -> &mut Self {
        self.0.get_mut().write_all(bytes.as_ref()).unwrap();
        self
    }

    pub fn reply(&mut self) -> Message {
        Message::read(&mut self.0).unwrap()
    }

    pub fn call(&mut self, line: &str, headers: &[&str], body: impl AsRef<[u8]>) -> Message {
        self.send(request(line, headers, body)).reply()
    }
}

impl Message {
    pub fn read(from: &mut impl BufRead) -> io::Result<Message> {
        let mut message = Message { line: line(from)?, ..Message::default() };
        while let Some((name, value)) = line(from)?.split_once(": ") {
            message.headers.push((name.into(), value.into()));
        }
        let length = message.header("content-length").map_or(0, |length| length.parse().unwrap());
        from.take(length).read_to_end(&mut message.body)?;
        while message.header("transfer-encoding").is_some() {
            let length = u64::from_str_radix(&line(from)?, 16).unwrap();
            from.take(length).read_to_end(&mut message.body)?;
            if line(from)?.is_empty() && length == 0 {
                break;
            }
        }
        Ok(message)
    }

    pub fn status(&self) -> u16 {
        self.line.split(' ').nth(1).unwrap().parse().unwrap()
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|header| header.0.eq_ignore_ascii_case(name)).map(|header| header.1.as_str())
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.body).into_owned()
    }
}

fn line(from: &mut impl BufRead) -> io::Result<String> {
    let mut line = String::new();
    if from.read_line(&mut line)? == 0 {
        Err(io::ErrorKind::UnexpectedEof.into())
    } else {
        Ok(line.trim_end_matches(['\r', '\n']).into())
    }
}
