use crate::outlet::{Outlet, Parcel};
use crate::syslog::{self, Protocol};
use penstock_api::{
    Charset, Component, Content, Context, DataSize, Driver, Expr, Fault, FlowFile, Port, Relationship, Result, Service,
};
use penstock_tls::SslContext;
use std::num::NonZero;
use std::time::Duration;

/// Sends a syslog message for each FlowFile, made as `<PRIORITY>VERSION TIMESTAMP HOSTNAME BODY` from its attributes.
///
/// Over TCP a line feed follows each message, and it is sent as PutTCP sends. A message with a line break in it is
/// invalid, so that text cannot pass for a second message.
///
/// Limits: 65,507 bytes over UDP.
#[derive(Component)]
#[component(nifi = "org.apache.nifi.processors.standard.PutSyslog", check = PutSyslog::check)]
#[tuning("Send Buffer Size")]
pub struct PutSyslog {
    /// The server's name or address.
    #[property("Hostname", default = "localhost", expression = Environment)]
    host: String,
    /// How messages travel.
    #[property("Protocol", default = "UDP")]
    protocol: Protocol,
    /// The server's port.
    #[property("Port", expression = Environment)]
    port: Port,
    /// How much the kernel should hold for the socket. `net.core.wmem_max` limits it.
    #[property("Max Size of Socket Send Buffer", default = "1 MB", expression = Environment)]
    send_buffer: DataSize,
    /// Turns TLS on, for TCP. The server's certificate must have `Hostname` in it.
    #[property("SSL Context Service")]
    ssl: Option<Service<SslContext>>,
    /// How long an idle socket is kept. Zero is for ever.
    #[property("Idle Connection Expiration", default = "5 seconds", expression = Environment)]
    idle_time: Duration,
    /// The longest that connecting may take, and the longest wait for the server to take more.
    #[property("Timeout", default = "10 seconds", expression = Environment)]
    timeout: Duration,
    /// How many messages go in each run, if there is a Run Schedule.
    #[property("Batch Size", default = "25", expression = Environment)]
    batch_size: NonZero<usize>,
    /// The messages' character set.
    #[property("Character Set", default = "UTF-8", expression = Environment)]
    charset: Charset,
    /// One to three digits.
    #[property("Message Priority")]
    priority: Expr,
    /// One digit.
    #[property("Message Version")]
    version: Option<Expr>,
    /// In the form of RFC 3164 or RFC 5424.
    #[property("Message Timestamp", default = "${now():format('MMM d HH:mm:ss')}")]
    timestamp: Expr,
    /// The host that the message is about.
    #[property("Message Hostname", default = "${hostname(true)}")]
    hostname: Expr,
    /// The rest of the message.
    #[property("Message Body")]
    body: Expr,
    /// FlowFiles whose message was sent.
    success: Relationship,
    /// Those whose message could not be.
    #[relationship(failure)]
    failure: Relationship,
    /// Those that do not make a valid message.
    invalid: Relationship,
}

impl PutSyslog {
    fn check(&mut self) -> Result<(), Fault> {
        if self.ssl.is_some() && self.protocol == Protocol::Udp {
            Err(Fault::invalid("TLS needs `Protocol` to be `TCP`"))
        } else {
            Ok(())
        }
    }

    fn parcel(&self, file: &FlowFile) -> Result<Parcel> {
        let mut text = String::from("<");
        let parts = [
            (Some(&self.priority), ">"),
            (self.version.as_ref(), " "),
            (Some(&self.timestamp), " "),
            (Some(&self.hostname), " "),
            (Some(&self.body), ""),
        ];
        for (part, after) in parts.into_iter().filter_map(|(part, after)| Some((part?, after))) {
            part.write(file, &mut text)?;
            text.push_str(after);
        }
        if text.contains(['\n', '\r']) || syslog::parse(&text).is_none() {
            return Ok(Parcel::Skip(self.invalid));
        }
        if self.protocol == Protocol::Tcp {
            text.push('\n');
        }
        Ok(Parcel::Send(Content::inline(&self.charset.encode(&text)), vec![]))
    }
}

impl Driver for PutSyslog {
    async fn run(&self, cx: &Context) -> Result<()> {
        let outlet = Outlet {
            protocol: self.protocol,
            host: &self.host,
            port: self.port.0,
            ssl: self.ssl.as_ref(),
            send_buffer_bytes: self.send_buffer.0,
            timeout: self.timeout,
            idle_time: self.idle_time,
            is_connection_per_file: false,
            files_per_run: self.batch_size.get(),
            success: self.success,
            failure: self.failure,
        };
        outlet.run(cx, |file| self.parcel(file)).await
    }
}
