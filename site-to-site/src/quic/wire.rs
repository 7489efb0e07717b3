//! The frames on a connection's stream.

use crate::{Attributes, Direction, Error, LaneId, NodeId};

pub const ALPN: &[u8] = b"penstock";
pub const OLDEST_VERSION: u16 = 1;
pub const NEWEST_VERSION: u16 = 2;

pub const HEADER_BYTES: usize = 5;
/// For a frame's body, and for what a compressed body expands to.
pub const MAX_BODY_BYTES: usize = 512 << 10;
pub const MAX_TRANSACTION_FLOWFILES: usize = 16_384;
/// Transactions of one lane that are sent and not yet confirmed.
pub const MAX_IN_FLIGHT: usize = 64;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Frame<'a> {
    Hello {
        oldest_version: u16,
        newest_version: u16,
        node: NodeId,
    },
    Welcome {
        version: u16,
        node: NodeId,
        shard_ports: Vec<u16>,
    },
    /// `compress` and `bytes_per_second` (0 for no cap) are a puller's wishes.
    Open {
        direction: Direction,
        compress: bool,
        bytes_per_second: u64,
        port: &'a str,
    },
    Lane(LaneId),
    Moved {
        shard: u16,
    },
    Resume {
        mark: u64,
        partial: Option<Partial>,
    },
    Begin {
        sequence: u64,
        resumed: bool,
    },
    Data(&'a [u8]),
    Compressed(&'a [u8]),
    End,
    Idle,
    Stored {
        sequence: u64,
        uuids: Vec<u128>,
    },
    Status {
        full: bool,
        load: u64,
    },
    /// Addresses, one on a line. It follows `Welcome` in version 2, which has nothing else that is new.
    Siblings(&'a str),
}

/// How much of an interrupted transaction the receiver still holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Partial {
    pub sequence: u64,
    /// Of the FlowFiles whose headers it holds.
    pub fingerprint: Fingerprint,
    pub whole_flowfiles: u32,
    /// The next FlowFile's content so far, if it holds that one's header.
    pub offset: Option<u64>,
}

/// FNV-1a over uuids and sizes. It stops a resumption from splicing two different FlowFiles together.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fingerprint(pub u64);

impl Fingerprint {
    pub const EMPTY: Fingerprint = Fingerprint(0xcbf2_9ce4_8422_2325);

    pub fn add(&mut self, attributes: &Attributes, content_bytes: u64) {
        for byte in attributes.get("uuid").unwrap_or_default().bytes().chain(content_bytes.to_be_bytes()) {
            self.0 = (self.0 ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
        }
    }
}

impl<'a> Frame<'a> {
    /// Reads a header and checks the length that it claims.
    pub fn body_bytes(header: &[u8]) -> Result<usize, Error> {
        let [_kind, length @ ..] = Fields(header).array::<HEADER_BYTES>()?;
        match u32::from_be_bytes(length) as usize {
            length @ ..=MAX_BODY_BYTES => Ok(length),
            length => Err(Error::Protocol(format!("a frame claims {length} bytes, and the limit is {MAX_BODY_BYTES}"))),
        }
    }

    /// Decodes exactly one frame, with its header.
    pub fn decode(bytes: &'a [u8]) -> Result<Frame<'a>, Error> {
        let mut fields = Fields(bytes);
        let [kind, ..] = fields.array::<HEADER_BYTES>()?;
        if Frame::body_bytes(bytes)? != fields.0.len() {
            return Err(malformed());
        }
        let frame = match kind {
            1 => {
                let (oldest_version, newest_version, node) = (fields.u16()?, fields.u16()?, NodeId(fields.u128()?));
                // A later version may say more, and must still be told which versions there are.
                fields.rest();
                Frame::Hello { oldest_version, newest_version, node }
            }
            2 => Frame::Welcome {
                version: fields.u16()?,
                node: NodeId(fields.u128()?),
                shard_ports: fields.list(u16::from_be_bytes),
            },
            3 => Frame::Open {
                direction: if fields.flag()? { Direction::Output } else { Direction::Input },
                compress: fields.flag()?,
                bytes_per_second: fields.u64()?,
                port: str::from_utf8(fields.rest()).map_err(|_| malformed())?,
            },
            4 => Frame::Lane(LaneId(fields.u128()?)),
            5 => Frame::Moved { shard: fields.u16()? },
            6 => Frame::Resume { mark: fields.u64()?, partial: fields.optional(Fields::partial)? },
            7 => Frame::Begin { sequence: fields.u64()?, resumed: fields.flag()? },
            8 => Frame::Data(fields.rest()),
            9 => Frame::Compressed(fields.rest()),
            10 => Frame::End,
            11 => Frame::Idle,
            12 => Frame::Stored { sequence: fields.u64()?, uuids: fields.list(u128::from_be_bytes) },
            13 => Frame::Status { full: fields.flag()?, load: fields.u64()? },
            14 => Frame::Siblings(str::from_utf8(fields.rest()).map_err(|_| malformed())?),
            _ => return Err(Error::Protocol(format!("frame kind {kind} is unknown"))),
        };
        if fields.0.is_empty() { Ok(frame) } else { Err(malformed()) }
    }

    pub fn encode(&self) -> Vec<u8> {
        let mut out = vec![0; HEADER_BYTES];
        let mut put = |fields: &[&[u8]]| fields.iter().for_each(|field| out.extend_from_slice(field));
        match self {
            Frame::Hello { oldest_version, newest_version, node } => {
                put(&[&oldest_version.to_be_bytes(), &newest_version.to_be_bytes(), &node.0.to_be_bytes()]);
            }
            Frame::Welcome { version, node, shard_ports } => {
                put(&[&version.to_be_bytes(), &node.0.to_be_bytes()]);
                shard_ports.iter().for_each(|port| put(&[&port.to_be_bytes()]));
            }
            Frame::Open { direction, compress, bytes_per_second, port } => {
                let flags = [u8::from(*direction == Direction::Output), u8::from(*compress)];
                put(&[&flags, &bytes_per_second.to_be_bytes(), port.as_bytes()]);
            }
            Frame::Lane(lane) => put(&[&lane.0.to_be_bytes()]),
            Frame::Moved { shard } => put(&[&shard.to_be_bytes()]),
            Frame::Resume { mark, partial } => {
                put(&[&mark.to_be_bytes()]);
                if let Some(Partial { sequence, fingerprint, whole_flowfiles, offset }) = partial {
                    put(&[&sequence.to_be_bytes(), &fingerprint.0.to_be_bytes(), &whole_flowfiles.to_be_bytes()]);
                    offset.iter().for_each(|offset| put(&[&offset.to_be_bytes()]));
                }
            }
            Frame::Begin { sequence, resumed } => put(&[&sequence.to_be_bytes(), &[u8::from(*resumed)]]),
            Frame::Data(bytes) | Frame::Compressed(bytes) => put(&[bytes]),
            Frame::Siblings(lines) => put(&[lines.as_bytes()]),
            Frame::End | Frame::Idle => {}
            Frame::Stored { sequence, uuids } => {
                put(&[&sequence.to_be_bytes()]);
                uuids.iter().for_each(|uuid| put(&[&uuid.to_be_bytes()]));
            }
            Frame::Status { full, load } => put(&[&[u8::from(*full)], &load.to_be_bytes()]),
        }
        self.seal(out)
    }

    /// Writes this kind's header over the first bytes of a buffer that already holds the body.
    pub(super) fn seal(&self, mut frame: Vec<u8>) -> Vec<u8> {
        let length = (frame.len() - HEADER_BYTES) as u32;
        frame[0] = self.kind();
        frame[1..HEADER_BYTES].copy_from_slice(&length.to_be_bytes());
        frame
    }

    pub(super) fn unexpected(&self) -> Error {
        Error::Protocol(format!("a frame of kind {} is out of place", self.kind()))
    }

    fn kind(&self) -> u8 {
        match self {
            Frame::Hello { .. } => 1,
            Frame::Welcome { .. } => 2,
            Frame::Open { .. } => 3,
            Frame::Lane(_) => 4,
            Frame::Moved { .. } => 5,
            Frame::Resume { .. } => 6,
            Frame::Begin { .. } => 7,
            Frame::Data(_) => 8,
            Frame::Compressed(_) => 9,
            Frame::End => 10,
            Frame::Idle => 11,
            Frame::Stored { .. } => 12,
            Frame::Status { .. } => 13,
            Frame::Siblings(_) => 14,
        }
    }
}

/// Expands the bodies of [`Frame::Compressed`], within [`MAX_BODY_BYTES`].
#[derive(Default)]
pub struct Expander {
    state: Option<(zstd::bulk::Decompressor<'static>, Vec<u8>)>,
}

impl Expander {
    pub fn expand(&mut self, body: &[u8]) -> Result<&[u8], Error> {
        let (zstd, out) = self.state.get_or_insert_with(|| (Default::default(), Vec::with_capacity(MAX_BODY_BYTES)));
        out.clear();
        zstd.decompress_to_buffer(body, out)
            .map_err(|error| Error::Protocol(format!("a compressed frame is damaged or too large: {error}")))?;
        Ok(out)
    }
}

struct Fields<'a>(&'a [u8]);

impl<'a> Fields<'a> {
    fn array<const N: usize>(&mut self) -> Result<[u8; N], Error> {
        let (field, rest) = self.0.split_first_chunk().ok_or_else(malformed)?;
        self.0 = rest;
        Ok(*field)
    }

    fn flag(&mut self) -> Result<bool, Error> {
        self.array().map(|[byte]| byte != 0)
    }

    fn u16(&mut self) -> Result<u16, Error> {
        self.array().map(u16::from_be_bytes)
    }

    fn u64(&mut self) -> Result<u64, Error> {
        self.array().map(u64::from_be_bytes)
    }

    fn u128(&mut self) -> Result<u128, Error> {
        self.array().map(u128::from_be_bytes)
    }

    fn partial(&mut self) -> Result<Partial, Error> {
        Ok(Partial {
            sequence: self.u64()?,
            fingerprint: Fingerprint(self.u64()?),
            whole_flowfiles: self.array().map(u32::from_be_bytes)?,
            offset: self.optional(Fields::u64)?,
        })
    }

    fn optional<T>(&mut self, read: fn(&mut Self) -> Result<T, Error>) -> Result<Option<T>, Error> {
        if self.0.is_empty() { Ok(None) } else { read(self).map(Some) }
    }

    fn list<const N: usize, T>(&mut self, item: fn([u8; N]) -> T) -> Vec<T> {
        let (items, rest) = self.0.as_chunks();
        self.0 = rest;
        items.iter().copied().map(item).collect()
    }

    fn rest(&mut self) -> &'a [u8] {
        std::mem::take(&mut self.0)
    }
}

fn malformed() -> Error {
    Error::protocol("a frame's body does not fit its kind")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn frames_round_trip_and_damage_is_an_error_or_another_frame() {
        let partial = Partial { sequence: 2, fingerprint: Fingerprint::EMPTY, whole_flowfiles: 3, offset: Some(4) };
        let frames = [
            Frame::Hello { oldest_version: 1, newest_version: 2, node: NodeId(3) },
            Frame::Welcome { version: 1, node: NodeId(2), shard_ports: vec![3, 4] },
            Frame::Open { direction: Direction::Output, compress: false, bytes_per_second: 1, port: "név" },
            Frame::Lane(LaneId(1)),
            Frame::Moved { shard: 1 },
            Frame::Resume { mark: 1, partial: None },
            Frame::Resume { mark: 1, partial: Some(partial) },
            Frame::Resume { mark: 1, partial: Some(Partial { offset: None, ..partial }) },
            Frame::Begin { sequence: 1, resumed: true },
            Frame::Data(b"a"),
            Frame::Compressed(b"b"),
            Frame::End,
            Frame::Idle,
            Frame::Stored { sequence: 1, uuids: vec![2, 3] },
            Frame::Status { full: true, load: 1 },
        ];
        for frame in frames {
            let bytes = frame.encode();
            assert_eq!(Frame::decode(&bytes), Ok(frame));
            assert!((0..bytes.len()).all(|cut| Frame::decode(&bytes[..cut]).is_err()));
            for kind in 0..=255 {
                let bytes = [&[kind], &bytes[1..]].concat();
                assert!(Frame::decode(&bytes).ok().is_none_or(|frame| frame.kind() == kind));
            }
        }
    }

    #[test]
    fn lengths_beyond_the_limit_are_refused() {
        assert!(Frame::body_bytes(&[8, 0xff, 0xff, 0xff, 0xff]).is_err());
        let zeros = |bytes| zstd::bulk::compress(&vec![0; bytes], 1).unwrap();
        assert_eq!(Expander::default().expand(&zeros(MAX_BODY_BYTES)).map(<[u8]>::len), Ok(MAX_BODY_BYTES));
        assert!(Expander::default().expand(&zeros(MAX_BODY_BYTES + 1)).is_err());
    }
}
