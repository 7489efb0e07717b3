//! The packets of every version, as one set.

use bytes::{BufMut, Bytes, BytesMut};
use penstock_api::Choice;
use rumqttc::mqttbytes::v4;
use rumqttc::v5::mqttbytes::v5;
use std::io;

/// What the protocol's lengths can say.
pub const MAX_PACKET_BYTES: usize = 268_435_455;

#[derive(Choice, Clone, Copy, PartialEq)]
pub enum Version {
    /// 3.1.1, or 3.1 if the broker refuses that.
    #[choice("0", "v3 AUTO", "3.x AUTO", "AUTO")]
    Auto,
    /// 3.1.
    #[choice("3", "v3.1.0", "3.1.0", "3.1")]
    V31,
    /// 3.1.1.
    #[choice("4", "v3.1.1", "3.1.1")]
    V311,
    /// 5.
    #[choice("5", "v5.0", "5.0")]
    V5,
}

#[derive(Choice, Clone, Copy, Default, PartialEq, PartialOrd)]
pub enum Qos {
    /// Sent once, and not acknowledged.
    #[default]
    #[choice("0", "0 - At most once")]
    Zero,
    /// Sent until it is acknowledged.
    #[choice("1", "1 - At least once")]
    One,
    /// Acknowledged in two steps.
    #[choice("2", "2 - Exactly once")]
    Two,
}

#[derive(Clone, Default)]
pub struct Message {
    pub topic: String,
    pub payload: Bytes,
    pub qos: Qos,
    pub is_retained: bool,
    pub is_duplicate: bool,
    pub id: u16,
    pub content_type: Option<String>,
    pub expiry_seconds: Option<u32>,
}

/// What a client says first. It has a password, so it is not `Debug`.
#[derive(Clone, Default)]
pub struct Hello {
    pub client_id: String,
    pub login: Option<(String, String)>,
    pub keep_alive_seconds: u16,
    pub is_clean: bool,
    pub session_seconds: u32,
    pub receive_maximum: Option<u16>,
    pub will: Option<Message>,
}

/// The broker's answer. Only version 5 has the limits.
#[derive(Default)]
pub struct Welcome {
    pub has_session: bool,
    pub keep_alive_seconds: Option<u16>,
    pub receive_maximum: Option<u16>,
    pub max_packet_bytes: Option<u32>,
    pub max_qos: Option<u8>,
    pub refuses_retained: bool,
}

pub enum Outgoing<'a> {
    Connect(&'a Hello),
    Subscribe(&'a str, Qos),
    Publish(&'a Message),
    Ack(u16),
    Received(u16),
    Release(u16),
    Complete(u16),
    Ping,
    Disconnect,
}

/// An `Err` has the broker's reason.
pub enum Incoming {
    Connected(Result<Welcome, String>),
    WrongVersion,
    Subscribed(Result<(), String>),
    Publish(Message),
    /// A PUBACK, or a PUBREC that refuses.
    Ack(u16, Result<(), String>),
    Received(u16),
    Release(u16),
    Complete(u16),
    Pong,
}

impl Version {
    /// Appends a packet, unless it is larger than the limit.
    pub fn write(self, packet: Outgoing<'_>, out: &mut BytesMut, max_bytes: usize) -> io::Result<()> {
        let (start, is_hello) = (out.len(), matches!(packet, Outgoing::Connect(_)));
        match self {
            Version::V5 => new_packet(packet).write(out, Some(max_bytes as u32)).map_err(io::Error::other)?,
            _ => old_packet(packet).write(out, max_bytes).map_err(io::Error::other)?,
        };
        if is_hello && self == Version::V31 {
            let hello = out.split_off(start);
            rename_protocol(&hello, out);
        }
        Ok(())
    }

    /// Takes the first packet, if all of it is there.
    pub fn read(self, input: &mut BytesMut) -> io::Result<Option<Incoming>> {
        // A broker that lacks version 5 says so in the format of 3.
        if input.starts_with(&[0x20, 2, 0, 1]) {
            input.clear();
            return Ok(Some(Incoming::WrongVersion));
        }
        match self {
            Version::V5 => match v5::Packet::read(input, None) {
                Err(rumqttc::v5::mqttbytes::Error::InsufficientBytes(_)) => Ok(None),
                read => from_new(read.map_err(io::Error::other)?).map(Some),
            },
            _ => match v4::Packet::read(input, MAX_PACKET_BYTES) {
                Err(rumqttc::Error::InsufficientBytes(_)) => Ok(None),
                read => from_old(read.map_err(io::Error::other)?).map(Some),
            },
        }
    }
}

impl Qos {
    fn of(level: u8) -> Qos {
        [Qos::Zero, Qos::One, Qos::Two][usize::from(level)]
    }
}

/// 3.1 differs from 3.1.1 only in the name and level at the start of a CONNECT.
fn rename_protocol(hello: &[u8], out: &mut BytesMut) {
    const OLD: &[u8] = b"\0\x06MQIsdp\x03";
    const NEW: &[u8] = b"\0\x04MQTT\x04";
    let length_bytes = 1 + hello[1..].iter().take_while(|byte| **byte >= 0x80).count();
    let rest = &hello[1 + length_bytes + NEW.len()..];
    let mut length = OLD.len() + rest.len();
    out.put_u8(hello[0]);
    while length >= 0x80 {
        out.put_u8(length as u8 | 0x80);
        length >>= 7;
    }
    out.put_u8(length as u8);
    out.put_slice(OLD);
    out.put_slice(rest);
}

fn old_packet(packet: Outgoing<'_>) -> v4::Packet {
    use v4::Packet;
    let level = |qos: Qos| rumqttc::qos(qos as u8).expect("there are three levels");
    match packet {
        Outgoing::Connect(hello) => Packet::Connect(v4::Connect {
            keep_alive: hello.keep_alive_seconds,
            clean_session: hello.is_clean,
            last_will: hello
                .will
                .as_ref()
                .map(|it| v4::LastWill::new(&it.topic, &*it.payload, level(it.qos), it.is_retained)),
            login: hello.login.as_ref().map(|(user, password)| v4::Login::new(user, password)),
            ..v4::Connect::new(&hello.client_id)
        }),
        Outgoing::Subscribe(filter, qos) => {
            Packet::Subscribe(v4::Subscribe { pkid: 1, ..v4::Subscribe::new(filter, level(qos)) })
        }
        Outgoing::Publish(message) => Packet::Publish(v4::Publish {
            retain: message.is_retained,
            pkid: message.id,
            ..v4::Publish::from_bytes(&message.topic, level(message.qos), message.payload.clone())
        }),
        Outgoing::Ack(id) => Packet::PubAck(v4::PubAck::new(id)),
        Outgoing::Received(id) => Packet::PubRec(v4::PubRec::new(id)),
        Outgoing::Release(id) => Packet::PubRel(v4::PubRel::new(id)),
        Outgoing::Complete(id) => Packet::PubComp(v4::PubComp::new(id)),
        Outgoing::Ping => Packet::PingReq,
        Outgoing::Disconnect => Packet::Disconnect,
    }
}

fn new_packet(packet: Outgoing<'_>) -> v5::Packet {
    use v5::Packet;
    let level = |qos: Qos| rumqttc::v5::mqttbytes::qos(qos as u8).expect("there are three levels");
    match packet {
        Outgoing::Connect(hello) => {
            let properties = v5::ConnectProperties {
                session_expiry_interval: (!hello.is_clean).then_some(hello.session_seconds),
                receive_maximum: hello.receive_maximum,
                ..v5::ConnectProperties::new()
            };
            let connect = v5::Connect {
                keep_alive: hello.keep_alive_seconds,
                client_id: hello.client_id.clone(),
                clean_start: hello.is_clean,
                properties: Some(properties),
            };
            let will = hello.will.as_ref().map(|will| {
                let properties = v5::LastWillProperties {
                    content_type: will.content_type.clone(),
                    delay_interval: None,
                    payload_format_indicator: None,
                    message_expiry_interval: None,
                    response_topic: None,
                    correlation_data: None,
                    user_properties: vec![],
                };
                v5::LastWill::new(&will.topic, &*will.payload, level(will.qos), will.is_retained, Some(properties))
            });
            Packet::Connect(connect, will, hello.login.as_ref().map(|(user, password)| v5::Login::new(user, password)))
        }
        Outgoing::Subscribe(filter, qos) => Packet::Subscribe(v5::Subscribe {
            pkid: 1,
            filters: vec![v5::Filter::new(filter, level(qos))],
            properties: None,
        }),
        Outgoing::Publish(message) => {
            let properties = v5::PublishProperties {
                content_type: message.content_type.clone(),
                message_expiry_interval: message.expiry_seconds,
                ..Default::default()
            };
            let publish =
                v5::Publish::new(&message.topic, level(message.qos), message.payload.clone(), Some(properties));
            Packet::Publish(v5::Publish { retain: message.is_retained, pkid: message.id, ..publish })
        }
        Outgoing::Ack(id) => Packet::PubAck(v5::PubAck::new(id, None)),
        Outgoing::Received(id) => Packet::PubRec(v5::PubRec::new(id, None)),
        Outgoing::Release(id) => Packet::PubRel(v5::PubRel::new(id, None)),
        Outgoing::Complete(id) => Packet::PubComp(v5::PubComp::new(id, None)),
        Outgoing::Ping => Packet::PingReq(v5::PingReq),
        Outgoing::Disconnect => Packet::Disconnect(v5::Disconnect::new(v5::DisconnectReasonCode::NormalDisconnection)),
    }
}

fn from_old(packet: v4::Packet) -> io::Result<Incoming> {
    use v4::Packet;
    Ok(match packet {
        Packet::ConnAck(ack) => Incoming::Connected(match ack.code {
            v4::ConnectReturnCode::Success => Ok(Welcome { has_session: ack.session_present, ..Welcome::default() }),
            code => Err(format!("{code:?}")),
        }),
        Packet::SubAck(ack) => Incoming::Subscribed(match ack.return_codes[..] {
            [v4::SubscribeReasonCode::Success(_)] => Ok(()),
            _ => Err("Failure".into()),
        }),
        Packet::Publish(v4::Publish { topic, payload, qos, retain: is_retained, dup: is_duplicate, pkid: id }) => {
            let qos = Qos::of(qos as u8);
            Incoming::Publish(Message { topic, payload, qos, is_retained, is_duplicate, id, ..Message::default() })
        }
        Packet::PubAck(ack) => Incoming::Ack(ack.pkid, Ok(())),
        Packet::PubRec(ack) => Incoming::Received(ack.pkid),
        Packet::PubRel(ack) => Incoming::Release(ack.pkid),
        Packet::PubComp(ack) => Incoming::Complete(ack.pkid),
        Packet::PingResp => Incoming::Pong,
        _ => return Err(out_of_place()),
    })
}

fn from_new(packet: v5::Packet) -> io::Result<Incoming> {
    use v5::{Packet, PubAckReason, PubRecReason};
    Ok(match packet {
        Packet::ConnAck(ack) if ack.code != v5::ConnectReturnCode::Success => {
            Incoming::Connected(Err(format!("{:?}", ack.code)))
        }
        Packet::ConnAck(ack) => {
            let limits = ack.properties.map(|given| Welcome {
                has_session: false,
                keep_alive_seconds: given.server_keep_alive,
                receive_maximum: given.receive_max,
                max_packet_bytes: given.max_packet_size,
                max_qos: given.max_qos,
                refuses_retained: given.retain_available == Some(0),
            });
            Incoming::Connected(Ok(Welcome { has_session: ack.session_present, ..limits.unwrap_or_default() }))
        }
        Packet::SubAck(ack) => Incoming::Subscribed(match &ack.return_codes[..] {
            [v5::SubscribeReasonCode::Success(_)] => Ok(()),
            codes => Err(format!("{codes:?}")),
        }),
        Packet::Publish(publish) => Incoming::Publish(Message {
            topic: String::from_utf8_lossy(&publish.topic).into(),
            payload: publish.payload,
            qos: Qos::of(publish.qos as u8),
            is_retained: publish.retain,
            is_duplicate: publish.dup,
            id: publish.pkid,
            content_type: publish.properties.and_then(|properties| properties.content_type),
            expiry_seconds: None,
        }),
        Packet::PubAck(ack) => match ack.reason {
            PubAckReason::Success | PubAckReason::NoMatchingSubscribers => Incoming::Ack(ack.pkid, Ok(())),
            reason => Incoming::Ack(ack.pkid, Err(format!("{reason:?}"))),
        },
        Packet::PubRec(ack) => match ack.reason {
            PubRecReason::Success | PubRecReason::NoMatchingSubscribers => Incoming::Received(ack.pkid),
            reason => Incoming::Ack(ack.pkid, Err(format!("{reason:?}"))),
        },
        Packet::PubRel(ack) => Incoming::Release(ack.pkid),
        Packet::PubComp(ack) => Incoming::Complete(ack.pkid),
        Packet::PingResp(_) => Incoming::Pong,
        Packet::Disconnect(bye) => return Err(io::Error::other(format!("the broker hung up: {:?}", bye.reason_code))),
        _ => return Err(out_of_place()),
    })
}

pub fn out_of_place() -> io::Error {
    io::Error::other("the broker sent a packet that is out of place")
}
