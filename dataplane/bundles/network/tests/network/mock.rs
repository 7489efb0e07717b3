//! A blocking HTTP server that answers with exactly the bytes that a test gives it.

use crate::client::Message;
use std::io::{BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Mutex};

#[derive(Clone, Default)]
pub struct Mock {
    pub port: u16,
    requests: Arc<Mutex<Vec<Message>>>,
    connections: Arc<AtomicUsize>,
}

pub fn reply(status: &str, headers: &[&str], body: impl AsRef<[u8]>) -> Vec<u8> {
    let (headers, body) = (headers.iter().map(|header| format!("{header}\r\n")).collect::<String>(), body.as_ref());
    [format!("HTTP/1.1 {status}\r\n{headers}Content-Length: {}\r\n\r\n", body.len()).as_bytes(), body].concat()
}

/// Serves each connection on a thread of its own, and gives the port.
pub fn listen(serve: impl Fn(TcpStream) + Send + Sync + 'static) -> u16 {
    let (listener, serve) = (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::new(serve));
    let port = listener.local_addr().unwrap().port();
    std::thread::spawn(move || {
        for (stream, serve) in listener.incoming().flatten().zip(std::iter::repeat(serve)) {
            std::thread::spawn(move || serve(stream));
        }
    });
    port
}

impl Mock {
    /// It closes the connection after an answer that ends in `<close>`, which is not sent.
    pub fn new(answer: impl Fn(&Message) -> Vec<u8> + Send + Sync + 'static) -> Mock {
        Mock::over(|stream| stream, answer)
    }

    pub fn ok() -> Mock {
        Mock::new(|_| reply("200 OK", &[], "fine"))
    }

    pub fn over<S: Read + Write>(
        wrap: impl Fn(TcpStream) -> S + Send + Sync + 'static,
        answer: impl Fn(&Message) -> Vec<u8> + Send + Sync + 'static,
    ) -> Mock {
        let mock = Mock::default();
        let own = mock.clone();
        let port = listen(move |stream| {
            own.connections.fetch_add(1, SeqCst);
            let mut stream = BufReader::new(wrap(stream));
            while let Ok(request) = Message::read(&mut stream) {
                own.requests.lock().unwrap().push(request.clone());
                let bytes = answer(&request);
                let last = bytes.strip_suffix(b"<close>");
                if stream.get_mut().write_all(last.unwrap_or(&bytes)).is_err() || last.is_some() {
                    break;
                }
            }
        });
        Mock { port, ..mock }
    }

    pub fn url(&self, path: &str) -> String {
        format!("http://127.0.0.1:{}{path}", self.port)
    }

    pub fn requests(&self) -> Vec<Message> {
        self.requests.lock().unwrap().clone()
    }

    pub fn lines(&self) -> Vec<String> {
        self.requests().into_iter().map(|request| request.line.replace(" HTTP/1.1", "")).collect()
    }

    pub fn connections(&self) -> usize {
        self.connections.load(SeqCst)
    }
}
