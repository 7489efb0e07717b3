use crate::messages::datagrams::Datagrams;
use crate::messages::{self, Intake};
use penstock_api::{
    Attribute, Charset, Component, Context, DataSize, Driver, Fault, FlowFile, Origin, Port, Relationship, Result,
};
use penstock_tls::Names;
use std::net::SocketAddr;
use std::num::NonZero;

/// Receives UDP datagrams.
///
/// Nothing is acknowledged, so what is in the socket or not yet flushed is lost in a crash. Under back pressure the
/// socket's buffer fills, and the datagrams that the kernel then drops are counted in `udp.dropped`.
///
/// Limits: a datagram longer than `Receive Buffer Size` is dropped, with a bulletin.
#[derive(Component)]
#[component(
    name = "ListenUDP",
    nifi = "org.apache.nifi.processors.standard.ListenUDP",
    input = Forbidden,
    check = ListenUdp::prepare
)]
#[tuning("Max Size of Message Queue", unless = "10000")]
pub struct ListenUdp {
    /// The port to listen on.
    #[property("Port", was = "Listening Port", expression = Environment)]
    port: Port,
    /// The name or address of the one interface to listen on.
    #[property("Local Network Interface", expression = Environment)]
    interface: Option<String>,
    /// The longest datagram.
    #[property("Receive Buffer Size", default = "65507 B")]
    max_message: DataSize,
    /// How much the kernel should hold for each shard. `net.core.rmem_max` limits it.
    #[property("Max Size of Socket Buffer", default = "1 MB")]
    socket_buffer: DataSize,
    /// The delimiter's character set.
    #[property("Character Set", default = "UTF-8")]
    charset: Charset,
    /// The most datagrams in one FlowFile. It takes those of one sender that have already arrived.
    #[property("Max Batch Size", default = "1")]
    max_batch: NonZero<usize>,
    /// What goes between the datagrams of a batch.
    #[property("Batching Message Delimiter", was = "Message Delimiter", default = "\\n")]
    delimiter_text: String,
    /// With the next property, the only sender to take datagrams from. A name is looked up at the start.
    #[property("Sending Host", expression = Environment)]
    sending_host: Option<String>,
    /// That sender's port.
    #[property("Sending Host Port", expression = Environment)]
    sending_port: Option<Port>,
    /// Every datagram.
    success: Relationship,
    /// The sender's address, after a `/` as in NiFi.
    #[writes("udp.sender")]
    sender: Attribute,
    /// The sender's port.
    #[writes("udp.sender.port")]
    sender_port: Attribute,
    /// The port that it came to.
    #[writes("udp.port")]
    local_port: Attribute,
    #[state]
    delimiter: Vec<u8>,
}

impl ListenUdp {
    fn prepare(&mut self) -> Result<(), Fault> {
        self.sending_host.take_if(|host| host.trim().is_empty());
        if self.sending_host.is_some() != self.sending_port.is_some() {
            return Err(Fault::invalid("set both `Sending Host` and `Sending Host Port`, or neither"));
        }
        self.delimiter = messages::delimiter(&self.delimiter_text, self.charset)?;
        messages::check_message_bytes(self.max_message.0)
    }
}

impl Driver for ListenUdp {
    async fn run(&self, cx: &Context) -> Result<()> {
        let senders = match (&self.sending_host, self.sending_port) {
            (Some(host), Some(port)) => crate::dial::resolve(cx, host, port.0).await?,
            _ => vec![],
        };
        let (max_message_bytes, socket_buffer_bytes) = (self.max_message.0, self.socket_buffer.0);
        let datagrams = Datagrams { intake: self, max_message_bytes, socket_buffer_bytes, senders };
        datagrams.listen(cx, messages::local_address(self.interface.as_deref())?, self.port.0).await
    }
}

impl Intake for ListenUdp {
    fn origin(&self, sender: SocketAddr, port: u16, _: Option<&Names>) -> Origin {
        Origin::new(&format!("udp://{}", SocketAddr::new(sender.ip(), port)))
            .with(self.sender, &format!("/{}", sender.ip()))
            .with(self.sender_port, &sender.port().to_string())
            .with(self.local_port, &port.to_string())
    }

    fn batching(&self) -> (usize, &[u8]) {
        (self.max_batch.get(), &self.delimiter)
    }

    fn classify(&self, _: &mut FlowFile, _: Option<&[u8]>) -> Relationship {
        self.success
    }
}
