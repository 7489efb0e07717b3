use crate::outlet::{Outlet, Parcel};
use crate::syslog::Protocol;
use penstock_api::{Component, Context, DataSize, Driver, Port, Relationship, Result};
use std::time::Duration;

/// Sends each FlowFile's content as one UDP datagram. Nothing tells it whether a datagram arrived.
///
/// Limits: 65,507 bytes.
#[derive(Component)]
#[component(name = "PutUDP", nifi = "org.apache.nifi.processors.standard.PutUDP")]
pub struct PutUdp {
    /// The peer's name or address.
    #[property("Hostname", default = "localhost", expression = Environment)]
    host: String,
    /// Its port.
    #[property("Port", expression = Environment)]
    port: Port,
    /// How much the kernel should hold for the socket. `net.core.wmem_max` limits it.
    #[property("Max Size of Socket Send Buffer", default = "1 MB")]
    send_buffer: DataSize,
    /// After this long unused, the socket is made again and the name is looked up again.
    #[property("Idle Connection Expiration", default = "15 seconds", expression = Environment)]
    idle_time: Duration,
    /// The longest wait for the name, or for room in the socket.
    #[property("Timeout", default = "10 seconds", expression = Environment)]
    timeout: Duration,
    /// FlowFiles that were sent.
    success: Relationship,
    /// All others.
    #[relationship(failure)]
    failure: Relationship,
}

impl Driver for PutUdp {
    async fn run(&self, cx: &Context) -> Result<()> {
        let outlet = Outlet {
            protocol: Protocol::Udp,
            host: &self.host,
            port: self.port.0,
            ssl: None,
            send_buffer_bytes: self.send_buffer.0,
            timeout: self.timeout,
            idle_time: self.idle_time,
            is_connection_per_file: false,
            files_per_run: 1,
            success: self.success,
            failure: self.failure,
        };
        outlet.run(cx, |file| Ok(Parcel::Send(file.content().clone(), vec![]))).await
    }
}
