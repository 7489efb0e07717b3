use crate::link::acceptor;
use crate::messages::framing::{Framer, Framing};
use crate::messages::streams::Streams;
use crate::messages::{self, Intake};
use penstock_api::{
    Attribute, Charset, Component, Context, DataSize, Driver, Fault, FlowFile, Origin, Port, Relationship, Result,
    Service,
};
use penstock_tls::{ClientAuth, Names, SslContext};
use std::net::SocketAddr;
use std::num::NonZero;
use std::time::Duration;
use tokio_rustls::TlsAcceptor;

/// Receives delimited messages over TCP or TLS.
///
/// The messages of one connection stay in order, and its last needs no delimiter. Nothing is acknowledged, so what is
/// in the socket or not yet flushed is lost in a crash. Under back pressure, senders wait.
///
/// Limits: a message longer than `Receive Buffer Size` is dropped, with a bulletin; 16,384 connections; 30 seconds for
/// a TLS handshake.
#[derive(Component, Clone)]
#[component(
    name = "ListenTCP",
    nifi = "org.apache.nifi.processors.standard.ListenTCP",
    input = Forbidden,
    check = ListenTcp::prepare
)]
#[tuning("Max Size of Message Queue", unless = "10000")]
#[tuning("Worker Threads", was = "Max Number of TCP Connections", unless = "2")]
#[tuning("Max Number of Receiving Message Handler Threads", was = "max-receiving-threads")]
#[tuning("Pool Receive Buffers", was = "pool-receive-buffers", unless = "true")]
#[unsupported("Consume Delimiter", unless = "true")]
pub struct ListenTcp {
    /// The port to listen on.
    #[property("Port", was = "Listening Port", expression = Environment)]
    port: Port,
    /// The name or address of the one interface to listen on.
    #[property("Local Network Interface", expression = Environment)]
    interface: Option<String>,
    /// The longest message.
    #[property("Receive Buffer Size", default = "65507 B")]
    max_message: DataSize,
    /// How much the kernel should hold for each connection. `net.core.rmem_max` limits it.
    #[property("Max Size of Socket Buffer", default = "1 MB")]
    socket_buffer: DataSize,
    /// The delimiter's character set.
    #[property("Character Set", default = "UTF-8")]
    charset: Charset,
    /// The most messages in one FlowFile. It takes those of one connection that have already arrived.
    #[property("Max Batch Size", default = "1")]
    max_batch: NonZero<usize>,
    /// What ends a message, and what goes between the messages of a batch.
    #[property("Batching Message Delimiter", was = "Message Delimiter", default = "\\n")]
    delimiter_text: String,
    /// A connection that sends nothing for this long is closed. Zero is never.
    #[property("Idle Connection Timeout", was = "idle-timeout", default = "0 seconds")]
    idle_time: Duration,
    /// Turns TLS on.
    #[property("SSL Context Service")]
    ssl: Option<Service<SslContext>>,
    /// Whether senders are asked for certificates.
    #[property("Client Auth", default = "REQUIRED", when = ssl.is_some())]
    client_auth: ClientAuth,
    /// Every message.
    success: Relationship,
    /// The sender's address.
    #[writes("tcp.sender")]
    sender: Attribute,
    /// The port that it came to.
    #[writes("tcp.port")]
    local_port: Attribute,
    /// The subject of the sender's certificate, if it showed one.
    #[writes("client.certificate.subject.dn")]
    subject: Attribute,
    /// Its issuer.
    #[writes("client.certificate.issuer.dn")]
    issuer: Attribute,
    #[state]
    delimiter: Vec<u8>,
    #[state]
    tls: Option<TlsAcceptor>,
}

impl ListenTcp {
    fn prepare(&mut self) -> Result<(), Fault> {
        self.delimiter = messages::delimiter(&self.delimiter_text, self.charset)?;
        self.tls = acceptor(self.ssl.as_ref(), self.client_auth)?;
        messages::check_message_bytes(self.max_message.0)
    }
}

impl Driver for ListenTcp {
    async fn run(&self, cx: &Context) -> Result<()> {
        let streams = Streams {
            intake: self.clone(),
            framer: Framer::new(Framing::Delimiter, &self.delimiter, self.max_message.0 as usize),
            tls: self.tls.clone(),
            socket_buffer_bytes: self.socket_buffer.0,
            idle_time: self.idle_time,
        };
        streams.listen(cx, messages::local_address(self.interface.as_deref())?, self.port.0).await
    }
}

impl Intake for ListenTcp {
    fn origin(&self, sender: SocketAddr, port: u16, names: Option<&Names>) -> Origin {
        let origin = Origin::new(&format!("tcp://{}", SocketAddr::new(sender.ip(), port)))
            .with(self.sender, &sender.ip().to_string())
            .with(self.local_port, &port.to_string());
        match names {
            Some(names) => origin.with(self.subject, &names.subject).with(self.issuer, &names.issuer),
            None => origin,
        }
    }

    fn batching(&self) -> (usize, &[u8]) {
        (self.max_batch.get(), &self.delimiter)
    }

    fn classify(&self, _: &mut FlowFile, _: Option<&[u8]>) -> Relationship {
        self.success
    }
}
