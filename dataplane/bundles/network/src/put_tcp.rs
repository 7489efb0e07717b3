use crate::messages::unescape;
use crate::outlet::{Outlet, Parcel};
use crate::syslog::Protocol;
use penstock_api::{
    Attribute, Charset, Component, Context, DataSize, Driver, Expr, Port, Relationship, Result, Service,
};
use penstock_tls::SslContext;
use std::time::Duration;

/// Writes each FlowFile's content to a TCP or TLS connection.
///
/// Each shard keeps one connection, and sends what is queued in batches of up to 4 MB. FlowFiles count as sent once the
/// peer's kernel has acknowledged all of their batch. After a failure or a crash, some may arrive twice. What the peer
/// writes back is ignored.
#[derive(Component)]
#[component(name = "PutTCP", nifi = "org.apache.nifi.processors.standard.PutTCP")]
#[unsupported(
    "Transmission Strategy",
    unless = ["FLOWFILE_ORIENTED", "FlowFile-oriented"],
    because = "put a ConvertRecord before it"
)]
#[unsupported("Record Reader")]
#[unsupported("Record Writer")]
pub struct PutTcp {
    /// The peer's name or address.
    #[property("Hostname", default = "localhost", expression = Environment)]
    host: String,
    /// Its port.
    #[property("Port", expression = Environment)]
    port: Port,
    /// How much the kernel should hold for the connection. `net.core.wmem_max` limits it.
    #[property("Max Size of Socket Send Buffer", default = "1 MB")]
    send_buffer: DataSize,
    /// How long an idle connection is kept. Zero is for ever.
    #[property("Idle Connection Expiration", default = "15 seconds", expression = Environment)]
    idle_time: Duration,
    /// The longest that connecting may take, and the longest wait for the peer to take more.
    #[property("Timeout", default = "10 seconds", expression = Environment)]
    timeout: Duration,
    /// Whether each FlowFile has a connection of its own.
    #[property("Connection Per FlowFile", default = "false")]
    is_connection_per_file: bool,
    /// Turns TLS on. The peer's certificate must have `Hostname` in it.
    #[property("SSL Context Service")]
    ssl: Option<Service<SslContext>>,
    /// What follows each FlowFile, with `\n`, `\r` and `\t`.
    #[property("Outgoing Message Delimiter", default = "")]
    delimiter: Expr,
    /// The delimiter's character set.
    #[property("Character Set", default = "UTF-8", expression = Environment)]
    charset: Charset,
    /// FlowFiles that were sent.
    success: Relationship,
    /// All others, penalized.
    #[relationship(failure)]
    failure: Relationship,
    /// `0`, as in NiFi when it sends whole FlowFiles.
    #[writes("record.count.transmitted")]
    records: Attribute,
}

impl Driver for PutTcp {
    async fn run(&self, cx: &Context) -> Result<()> {
        let outlet = Outlet {
            protocol: Protocol::Tcp,
            host: &self.host,
            port: self.port.0,
            ssl: self.ssl.as_ref(),
            send_buffer_bytes: self.send_buffer.0,
            timeout: self.timeout,
            idle_time: self.idle_time,
            is_connection_per_file: self.is_connection_per_file,
            files_per_run: 1,
            success: self.success,
            failure: self.failure,
        };
        let encode =
            |text: &str| if text.is_empty() { vec![] } else { self.charset.encode(&unescape(text)).into_owned() };
        let constant = self.delimiter.constant().map(|text| encode(text));
        let prepare = |file: &mut penstock_api::FlowFile| {
            let end = constant.clone().map_or_else(|| self.delimiter.text(file).map(|text| encode(&text)), Ok)?;
            Ok(Parcel::Send(file.set(self.records, "0").content().clone(), end))
        };
        outlet.run(cx, prepare).await
    }
}
