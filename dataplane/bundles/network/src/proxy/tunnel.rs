//! Asking a proxy for a connection onward.

use super::{Kind, Proxy};
use crate::client::head::Head;
use penstock_api::net::Stream;
use std::fmt::Display;
use std::io;
use std::net::IpAddr;
use tokio::io::{AsyncReadExt, AsyncWriteExt};

impl Proxy {
    pub(crate) async fn tunnel(&self, stream: &mut Stream, host: &str, port: u16) -> io::Result<()> {
        match self.kind {
            Kind::Http => {
                let target = format!("{host}:{port}");
                let request = format!("CONNECT {target} HTTP/1.1\r\nHost: {target}\r\n{}\r\n", self.authorization());
                ask::<0>(stream, &[request.as_bytes()]).await?;
                let head = Head::read(stream).await?;
                if head.is_success() { Ok(()) } else { Err(refused(format_args!("{} {}", head.status, head.reason))) }
            }
            Kind::Socks4 => self.socks4(stream, host, port).await,
            Kind::Socks5 => self.socks5(stream, host, port).await,
        }
    }

    async fn socks4(&self, stream: &mut Stream, host: &str, port: u16) -> io::Result<()> {
        const GRANTED: u8 = 90;
        let user = self.login.as_ref().map_or("", |login| &login.0);
        let (address, name) = match host.parse() {
            Ok(IpAddr::V4(address)) => (address.octets(), String::new()),
            _ => ([0, 0, 0, 1], format!("{host}\0")),
        };
        match ask::<8>(stream, &[&[4, 1], &port.to_be_bytes(), &address, user.as_bytes(), &[0], name.as_bytes()])
            .await?
        {
            [_, GRANTED, ..] => Ok(()),
            [_, code, ..] => Err(refused(format_args!("SOCKS code {code}"))),
        }
    }

    async fn socks5(&self, stream: &mut Stream, host: &str, port: u16) -> io::Result<()> {
        const OPEN: u8 = 0;
        const PASSWORD: u8 = 2;
        let greeting: &[u8] = if self.login.is_some() { &[5, 2, OPEN, PASSWORD] } else { &[5, 1, OPEN] };
        match (ask::<2>(stream, &[greeting]).await?[1], &self.login) {
            (OPEN, _) => {}
            (PASSWORD, Some((user, password))) => {
                if ask::<2>(stream, &[&[1], &counted(user)?, &counted(password)?]).await?[1] != 0 {
                    return Err(refused("the user name or password is wrong"));
                }
            }
            _ => return Err(refused("it needs a login")),
        }
        let address = match host.trim_matches(['[', ']']).parse() {
            Ok(IpAddr::V4(address)) => [&[1][..], &address.octets()].concat(),
            Ok(IpAddr::V6(address)) => [&[4][..], &address.octets()].concat(),
            Err(_) => [&[3][..], &counted(host)?].concat(),
        };
        // The reply ends with an address and a port, of which the first byte has been read.
        let left = match ask::<5>(stream, &[&[5, 1, 0], &address, &port.to_be_bytes()]).await? {
            [_, 0, _, 1, _] => 5,
            [_, 0, _, 4, _] => 17,
            [_, 0, _, _, length] => usize::from(length) + 2,
            [_, code, ..] => return Err(refused(format_args!("SOCKS code {code}"))),
        };
        stream.read_exact(&mut vec![0; left]).await.map(drop)
    }
}

async fn ask<const N: usize>(stream: &mut Stream, request: &[&[u8]]) -> io::Result<[u8; N]> {
    let mut reply = [0; N];
    stream.write_all(&request.concat()).await?;
    stream.flush().await?;
    stream.read_exact(&mut reply).await.map(|_| reply)
}

fn counted(text: &str) -> io::Result<Vec<u8>> {
    let length =
        u8::try_from(text.len()).map_err(|_| io::Error::other("SOCKS limits names and passwords to 255 bytes"))?;
    Ok([&[length], text.as_bytes()].concat())
}

fn refused(why: impl Display) -> io::Error {
    io::Error::other(format!("the proxy refused the connection: {why}"))
}
