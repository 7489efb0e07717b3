use crate::link::acceptor;
use crate::messages::datagrams::Datagrams;
use crate::messages::streams::Streams;
use crate::messages::{self, Intake};
use crate::syslog::{self, Framer, Framing, Protocol};
use penstock_api::{
    Attribute, Charset, Component, Context, DataSize, Driver, Fault, FlowFile, Origin, Port, Relationship, Result,
    Service, Settings,
};
use penstock_tls::{ClientAuth, Names, SslContext};
use std::net::SocketAddr;
use std::num::NonZero;
use std::time::Duration;
use tokio_rustls::TlsAcceptor;

/// Receives syslog messages in the format of RFC 3164 or RFC 5424, over UDP, TCP or TLS.
///
/// Each message is a FlowFile, with the parts of its header as attributes. The messages of one connection stay in
/// order. Syslog has no acknowledgements, so what is in the socket or not yet flushed is lost in a crash. Under back
/// pressure TCP senders wait, and UDP datagrams that the kernel drops are counted in `udp.dropped`.
///
/// Limits: the start of a message longer than `Receive Buffer Size` goes to `invalid`, and the rest is skipped; 16,384
/// connections; 30 seconds for a TLS handshake.
#[derive(Component, Clone)]
#[component(
    nifi = "org.apache.nifi.processors.standard.ListenSyslog",
    input = Forbidden,
    check = ListenSyslog::prepare,
    migrate = ListenSyslog::migrate_port
)]
#[tuning("Max Size of Message Queue", unless = "10000")]
#[tuning("Worker Threads", was = "Max Number of TCP Connections", unless = "2")]
#[tuning("Socket Keep Alive", was = "socket-keep-alive", unless = ["true", "false"], because = "it is always on")]
pub struct ListenSyslog {
    /// How messages arrive.
    #[property("Protocol", default = "UDP")]
    protocol: Protocol,
    /// The port for TCP. `Port` means this or the next, whichever applies.
    #[property("TCP Port", expression = Environment, when = protocol == Protocol::Tcp, required)]
    tcp_port: Option<Port>,
    /// The port for UDP.
    #[property("UDP Port", expression = Environment, when = protocol == Protocol::Udp, required)]
    udp_port: Option<Port>,
    /// The name or address of the one interface to listen on.
    #[property("Local Network Interface", expression = Environment)]
    interface: Option<String>,
    /// Turns TLS on.
    #[property("SSL Context Service", when = protocol == Protocol::Tcp)]
    ssl: Option<Service<SslContext>>,
    /// Whether senders are asked for certificates.
    #[property("Client Auth", default = "REQUIRED", when = ssl.is_some())]
    client_auth: ClientAuth,
    /// How a connection's messages are told apart. NiFi lacks this property, and knows only delimiters.
    #[property("Framing", default = "Detect", when = protocol == Protocol::Tcp)]
    framing: Framing,
    /// The longest message.
    #[property("Receive Buffer Size", default = "65507 B")]
    max_message: DataSize,
    /// How much the kernel should hold for each socket. `net.core.rmem_max` limits it.
    #[property("Max Size of Socket Buffer", default = "1 MB")]
    socket_buffer: DataSize,
    /// The most messages in one FlowFile. It takes those of one sender that have already arrived.
    #[property("Max Batch Size", default = "1")]
    max_batch: NonZero<usize>,
    /// What ends a message on a connection, and what goes between the messages of a batch.
    #[property("Message Delimiter", default = "\\n")]
    delimiter_text: String,
    /// Whether to read each message's header. It must be `false` for batches.
    #[property("Parse Messages", default = "true")]
    parses: bool,
    /// The messages' character set.
    #[property("Character Set", default = "UTF-8", expression = Environment)]
    charset: Charset,
    /// Messages that are in one of the formats, or are not parsed.
    success: Relationship,
    /// All other messages.
    invalid: Relationship,
    /// `priority`, `severity`, `facility`, `version`, `timestamp`, `hostname`, and `body`, which is all that follows.
    #[writes("syslog.*")]
    _fields: Attribute,
    /// `true` on a message that was parsed.
    #[writes("syslog.valid")]
    valid: Attribute,
    /// The sender's address.
    #[writes("syslog.sender")]
    sender: Attribute,
    /// `TCP` or `UDP`.
    #[writes("syslog.protocol")]
    protocol_name: Attribute,
    /// The port that it came to.
    #[writes("syslog.port")]
    port: Attribute,
    /// `text/plain`.
    #[writes("mime.type")]
    mime_type: Attribute,
    #[state]
    delimiter: Vec<u8>,
    #[state]
    tls: Option<TlsAcceptor>,
}

impl ListenSyslog {
    fn migrate_port(settings: &mut Settings) {
        let is_tcp = settings.get("Protocol").is_some_and(|protocol| protocol.trim().eq_ignore_ascii_case("TCP"));
        settings.rename("Port", if is_tcp { "TCP Port" } else { "UDP Port" });
        settings.rename("Listening Port", if is_tcp { "TCP Port" } else { "UDP Port" });
    }

    fn prepare(&mut self) -> Result<(), Fault> {
        if self.parses && self.max_batch.get() > 1 {
            return Err(Fault::invalid("`Parse Messages` must be `false` if `Max Batch Size` is above 1"));
        }
        self.delimiter = messages::delimiter(&self.delimiter_text, self.charset)?;
        self.tls = acceptor(self.ssl.as_ref(), self.client_auth)?;
        messages::check_message_bytes(self.max_message.0)
    }
}

impl Driver for ListenSyslog {
    async fn run(&self, cx: &Context) -> Result<()> {
        let address = messages::local_address(self.interface.as_deref())?;
        let (max_message_bytes, socket_buffer_bytes) = (self.max_message.0, self.socket_buffer.0);
        let Port(port) = self.tcp_port.or(self.udp_port).expect("each protocol requires one");
        if self.protocol == Protocol::Udp {
            let datagrams = Datagrams { intake: self, max_message_bytes, socket_buffer_bytes, senders: vec![] };
            return datagrams.listen(cx, address, port).await;
        }
        let (framer, tls) = (Framer::new(self.framing, &self.delimiter, max_message_bytes as usize), self.tls.clone());
        let streams = Streams { intake: self.clone(), framer, tls, socket_buffer_bytes, idle_time: Duration::ZERO };
        streams.listen(cx, address, port).await
    }
}

impl Intake for ListenSyslog {
    fn origin(&self, sender: SocketAddr, port: u16, _: Option<&Names>) -> Origin {
        let protocol = self.protocol.to_string();
        Origin::new(&format!("{}://{}", protocol.to_lowercase(), SocketAddr::new(sender.ip(), port)))
            .with(self.sender, &sender.ip().to_string())
            .with(self.protocol_name, &protocol)
            .with(self.port, &port.to_string())
            .with(self.mime_type, "text/plain")
    }

    #[inline]
    fn batching(&self) -> (usize, &[u8]) {
        (self.max_batch.get(), &self.delimiter)
    }

    #[inline]
    fn classify(&self, file: &mut FlowFile, message: Option<&[u8]>) -> Relationship {
        let Some(bytes) = message.filter(|_| self.parses) else { return self.success };
        let text = self.charset.decode(bytes);
        let Some(message) = syslog::parse(&text) else { return self.invalid };
        message.describe(file);
        file.set(self.valid, "true");
        self.success
    }

    fn damaged(&self) -> Option<Relationship> {
        Some(self.invalid)
    }

    fn keeps_empty(&self) -> bool {
        false
    }
}
