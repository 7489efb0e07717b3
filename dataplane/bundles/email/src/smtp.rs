//! One message's dialogue with a server. It needs tokio.
//!
//! lettre's transport holds a whole message in memory and takes no TLS configuration from outside, so it is not used.

use data_encoding::BASE64;
use lettre::Address;
use penstock_api::{Error, Result};
use penstock_tls::rustls::ClientConfig;
use penstock_tls::rustls::pki_types::ServerName;
use std::sync::Arc;
use std::time::Duration;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;

pub struct Route {
    pub host: String,
    pub port: u16,
    pub security: Security,
    pub tls: Arc<ClientConfig>,
    /// A user and a password.
    pub login: Option<(String, String)>,
    /// What the client calls itself. Without it, its address.
    pub hello: Option<String>,
    pub connect_timeout: Duration,
    pub timeout: Duration,
    pub sender: Address,
    pub recipients: Vec<Address>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Security {
    None,
    StartTls,
    Implicit,
}

/// A connection on which the server awaits the message. If it is dropped before [`Smtp::finish`], nothing is sent.
pub struct Smtp {
    stream: BufReader<Box<dyn Stream>>,
    timeout: Duration,
}

trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Stream for T {}

impl Smtp {
    pub async fn begin(route: Route) -> Result<Smtp> {
        let socket = within(route.connect_timeout, TcpStream::connect((route.host.as_str(), route.port))).await?;
        socket.set_nodelay(true)?;
        let own = socket.local_addr()?.ip();
        let literal = || if own.is_ipv6() { format!("[IPv6:{own}]") } else { format!("[{own}]") };
        let hello = format!("EHLO {}", route.hello.clone().unwrap_or_else(literal));
        let mut smtp = Smtp { stream: BufReader::new(Box::new(socket)), timeout: route.timeout };
        if route.security == Security::Implicit {
            smtp = smtp.secure(&route).await?;
        }
        smtp.expect("the connection", b'2').await?;
        let mut offers = smtp.command(&hello, "EHLO", b'2').await?;
        if route.security == Security::StartTls {
            if offer(&offers, "STARTTLS").is_none() {
                return Err(Error::data("the server does not offer STARTTLS, so nothing is sent"));
            }
            smtp.command("STARTTLS", "STARTTLS", b'2').await?;
            smtp = smtp.secure(&route).await?;
            offers = smtp.command(&hello, "EHLO", b'2').await?;
        }
        // As with NiFi, a relay that offers no login is sent none.
        if let Some(((user, password), mechanisms)) = route.login.as_ref().zip(offer(&offers, "AUTH")) {
            smtp.log_in(user, password, &mechanisms).await?;
        }
        let is_ascii = route.recipients.iter().chain([&route.sender]).all(|address| address.to_string().is_ascii());
        if !is_ascii && offer(&offers, "SMTPUTF8").is_none() {
            return Err(Error::data("an address is not ASCII, and the server does not offer SMTPUTF8"));
        }
        let option = if is_ascii { "" } else { " SMTPUTF8" };
        smtp.command(&format!("MAIL FROM:<{}>{option}", route.sender), "the sender", b'2').await?;
        for recipient in &route.recipients {
            smtp.command(&format!("RCPT TO:<{recipient}>"), &format!("the recipient {recipient}"), b'2').await?;
        }
        smtp.command("DATA", "DATA", b'3').await?;
        Ok(smtp)
    }

    /// Whole lines of the message, each with its CRLF.
    pub async fn write_lines(&mut self, lines: &[u8]) -> Result<()> {
        let mut stuffed = Vec::with_capacity(lines.len() + 16);
        for line in lines.split_inclusive(|byte| matches!(byte, b'\r' | b'\n')) {
            stuffed.extend(line.first().filter(|first| **first == b'.'));
            stuffed.extend_from_slice(line);
        }
        self.write(&stuffed).await
    }

    pub async fn finish(mut self) -> Result<()> {
        self.command(".", "the message", b'2').await?;
        // The message is the server's now, whatever becomes of this.
        let _ = self.write(b"QUIT\r\n").await;
        Ok(())
    }

    /// What was read ahead in the clear is dropped, so that no one can put words in the server's mouth.
    async fn secure(self, route: &Route) -> Result<Smtp> {
        let name = ServerName::try_from(route.host.clone())?;
        let handshake = TlsConnector::from(route.tls.clone()).connect(name, self.stream.into_inner());
        Ok(Smtp { stream: BufReader::new(Box::new(within(self.timeout, handshake).await?)), timeout: self.timeout })
    }

    async fn log_in(&mut self, user: &str, password: &str, mechanisms: &[&str]) -> Result<()> {
        let encode = |text: &str| BASE64.encode(text.as_bytes());
        let steps = if mechanisms.contains(&"PLAIN") {
            vec![(format!("AUTH PLAIN {}", encode(&format!("\0{user}\0{password}"))), b'2')]
        } else if mechanisms.contains(&"LOGIN") {
            vec![("AUTH LOGIN".into(), b'3'), (encode(user), b'3'), (encode(password), b'2')]
        } else {
            return Err(Error::data("the server offers neither PLAIN nor LOGIN"));
        };
        for (line, class) in steps {
            self.command(&line, "the login", class).await?;
        }
        Ok(())
    }

    async fn command(&mut self, line: &str, about: &str, class: u8) -> Result<Vec<String>> {
        if line.contains(['\r', '\n']) {
            return Err(Error::data(format_args!("{about} has a line break")));
        }
        self.write(format!("{line}\r\n").as_bytes()).await?;
        self.expect(about, class).await
    }

    async fn write(&mut self, bytes: &[u8]) -> Result<()> {
        within(self.timeout, async { self.stream.write_all(bytes).await.and(self.stream.flush().await) }).await
    }

    /// The lines of a reply whose code begins with that digit, in capitals and without the code.
    async fn expect(&mut self, about: &str, class: u8) -> Result<Vec<String>> {
        const MAX_REPLY_BYTES: u64 = 64 << 10;
        let (mut lines, mut source) = (vec![], (&mut self.stream).take(MAX_REPLY_BYTES));
        loop {
            let mut line = vec![];
            within(self.timeout, source.read_until(b'\n', &mut line)).await?;
            if !line.ends_with(b"\n") {
                return Err(Error::data(format_args!("the server broke off, and did not confirm {about}")));
            }
            if line[0] != class {
                return Err(Error::data(format_args!(
                    "the server refused {about}: {:.300}",
                    String::from_utf8_lossy(&line).trim()
                )));
            }
            lines.push(String::from_utf8_lossy(line.get(4..).unwrap_or_default()).trim().to_ascii_uppercase());
            if line.get(3) != Some(&b'-') {
                return Ok(lines);
            }
        }
    }
}

/// The parameters of an extension, if the answer to EHLO has it.
fn offer<'o>(offers: &'o [String], extension: &str) -> Option<Vec<&'o str>> {
    let mut lines = offers.iter().skip(1).map(|line| line.split([' ', '=']));
    lines.find_map(|mut words| (words.next() == Some(extension)).then(|| words.collect()))
}

async fn within<T>(limit: Duration, work: impl Future<Output = std::io::Result<T>>) -> Result<T> {
    let outcome = tokio::time::timeout(limit, work).await;
    Ok(outcome.map_err(|_| Error::data(format_args!("the server was silent for {limit:?}")))??)
}
