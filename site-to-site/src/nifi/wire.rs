//! The binary pieces of NiFi's protocols. A FlowFile itself is a [`Layout::Packet`](crate::package::Layout).
//!
//! Each `decode` returns a value and how many bytes it took, or `None` if it needs more.

use flate2::{Compress, Compression, Decompress, FlushCompress, FlushDecompress, Status};

use crate::Error;

pub type Decoded<T> = Result<Option<(T, usize)>, Error>;

/// For a compressed chunk, before and after. NiFi's own hold 64 KiB.
pub const MAX_CHUNK_BYTES: usize = 1 << 20;

/// Response codes. HTTP carries the same numbers in queries and in JSON.
pub mod code {
    pub const PROPERTIES_OK: u8 = 1;
    pub const CONTINUE: u8 = 10;
    pub const FINISH: u8 = 11;
    pub const CONFIRM: u8 = 12;
    pub const FINISHED: u8 = 13;
    pub const FINISHED_BUT_FULL: u8 = 14;
    pub const CANCEL: u8 = 15;
    pub const BAD_CHECKSUM: u8 = 19;
    pub const MORE_DATA: u8 = 20;
    pub const NO_MORE_DATA: u8 = 21;
    pub const UNKNOWN_PORT: u8 = 200;
    pub const PORT_NOT_VALID: u8 = 201;
    pub const DESTINATION_FULL: u8 = 202;
    pub const UNKNOWN_PROPERTY: u8 = 230;
    pub const ILLEGAL_PROPERTY: u8 = 231;
    pub const MISSING_PROPERTY: u8 = 232;
    pub const UNAUTHORIZED: u8 = 240;
    pub const ABORT: u8 = 250;
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Response {
    pub code: u8,
    /// Only some codes carry it over RAW.
    pub message: String,
}

impl Response {
    pub fn new(code: u8, message: impl Into<String>) -> Response {
        Response { code, message: message.into() }
    }

    pub fn decode(bytes: &[u8]) -> Decoded<Response> {
        match *bytes {
            [b'R', b'C', code, ..] if has_message(code) => {
                Ok(decode_text(&bytes[3..])?.map(|(message, used)| (Response { code, message }, 3 + used)))
            }
            [b'R', b'C', code, ..] => Ok(Some((Response::new(code, ""), 3))),
            [_, _, _, ..] => Err(Error::protocol("expected a response code")),
            _ => Ok(None),
        }
    }

    pub fn encode(&self, out: &mut Vec<u8>) {
        out.extend_from_slice(&[b'R', b'C', self.code]);
        if has_message(self.code) {
            encode_text(&self.message, out);
        }
    }

    /// What this response means where another was hoped for.
    pub(super) fn into_error(self) -> Error {
        let message = self.message.replace(char::is_control, " ");
        match self.code {
            code::UNKNOWN_PORT => Error::Refused("the peer has no such port".into()),
            code::UNAUTHORIZED => Error::Refused(message),
            code::PORT_NOT_VALID | code::ABORT => Error::Unavailable(message),
            code::BAD_CHECKSUM => Error::Link("the two ends' checksums differ".into()),
            // A full destination is back pressure, and no fault.
            code::CANCEL | code::DESTINATION_FULL => Error::Ended,
            code => Error::Protocol(format!("response code {code} is out of place. {message}")),
        }
    }
}

/// Java's `writeUTF`. Its spelling of NUL and of characters beyond 16 bits is not UTF-8, and no name here has them.
pub fn decode_text(bytes: &[u8]) -> Decoded<String> {
    let text = bytes.split_first_chunk().and_then(|(length, rest)| rest.get(..u16::from_be_bytes(*length).into()));
    Ok(text.map(|text| (String::from_utf8_lossy(text).into_owned(), 2 + text.len())))
}

pub fn encode_text(text: &str, out: &mut Vec<u8>) {
    let text = text.replace(|c| c == '\0' || c > '\u{ffff}', "?");
    let text = &text[..text.floor_char_boundary(u16::MAX.into())];
    out.extend_from_slice(&(text.len() as u16).to_be_bytes());
    out.extend_from_slice(text.as_bytes());
}

/// Reads compressed chunks. Each FlowFile is one or more of them.
pub struct Inflater {
    zlib: Decompress,
    /// The last chunk's contents.
    pub plain: Vec<u8>,
}

impl Default for Inflater {
    fn default() -> Inflater {
        Inflater { zlib: Decompress::new(true), plain: Vec::new() }
    }
}

impl Inflater {
    /// The value says whether this FlowFile has another chunk.
    pub fn decode(&mut self, bytes: &[u8]) -> Decoded<bool> {
        let ([sync, plain_bytes, packed_bytes, ..], _) = bytes.as_chunks() else { return Ok(None) };
        let [plain_bytes, packed_bytes] = [plain_bytes, packed_bytes].map(|it| u32::from_be_bytes(*it) as usize);
        if sync != SYNC {
            return Err(Error::protocol("expected a compressed chunk"));
        }
        if plain_bytes == 0 || plain_bytes.max(packed_bytes) > MAX_CHUNK_BYTES {
            return Err(Error::Protocol(format!("a compressed chunk is empty or over {MAX_CHUNK_BYTES} bytes")));
        }
        let Some([packed @ .., more]) = bytes.get(12..13 + packed_bytes) else { return Ok(None) };
        self.plain.resize(plain_bytes, 0);
        self.zlib.reset(true);
        match self.zlib.decompress(packed, &mut self.plain, FlushDecompress::Finish) {
            Ok(Status::StreamEnd) if self.zlib.total_out() == plain_bytes as u64 && *more <= 1 => {
                Ok(Some((*more == 1, 13 + packed_bytes)))
            }
            _ => Err(Error::protocol("a compressed chunk is damaged")),
        }
    }
}

pub(super) struct Deflater(Compress);

impl Deflater {
    pub fn new() -> Deflater {
        Deflater(Compress::new(Compression::fast(), true))
    }

    pub fn encode(&mut self, plain: &[u8], more: bool, out: &mut Vec<u8>) -> Result<(), Error> {
        let start = out.len() + 12;
        out.extend_from_slice(SYNC);
        out.extend_from_slice(&(plain.len() as u32).to_be_bytes());
        out.resize(start + plain.len() + plain.len() / 4 + 512, 0);
        self.0.reset();
        if !matches!(self.0.compress(plain, &mut out[start..], FlushCompress::Finish), Ok(Status::StreamEnd)) {
            return Err(Error::Storage("compression failed".into()));
        }
        out.truncate(start + self.0.total_out() as usize);
        out[start - 4..start].copy_from_slice(&(self.0.total_out() as u32).to_be_bytes());
        out.push(more.into());
        Ok(())
    }
}

/// The words of the RAW protocol.
pub(super) mod raw {
    pub const MAGIC: &[u8; 4] = b"NiFi";
    pub const PROTOCOL: &str = "SocketFlowFileProtocol";
    /// Older versions check no checksums.
    pub const PROTOCOL_VERSIONS: std::ops::RangeInclusive<u32> = 4..=6;
    pub const CODEC: &str = "StandardFlowFileCodec";
    pub const CODEC_VERSIONS: std::ops::RangeInclusive<u32> = 1..=1;

    pub const AGREED: u8 = 20;
    pub const OTHER_VERSION: u8 = 21;
    pub const REJECTED: u8 = 255;

    pub const NEGOTIATE_CODEC: &str = "NEGOTIATE_FLOWFILE_CODEC";
    pub const LIST_PEERS: &str = "REQUEST_PEER_LIST";
    pub const SEND: &str = "SEND_FLOWFILES";
    pub const RECEIVE: &str = "RECEIVE_FLOWFILES";
    pub const SHUTDOWN: &str = "SHUTDOWN";

    pub const COMPRESS: &str = "GZIP";
    pub const PORT: &str = "PORT_IDENTIFIER";
    pub const EXPIRATION: &str = "REQUEST_EXPIRATION_MILLIS";
    pub const BATCH_COUNT: &str = "BATCH_COUNT";
    pub const BATCH_BYTES: &str = "BATCH_SIZE";
    pub const BATCH_DURATION: &str = "BATCH_DURATION";
}

const SYNC: &[u8; 4] = b"SYNC";

fn has_message(code: u8) -> bool {
    use code::*;
    matches!(code, CONFIRM | CANCEL | PORT_NOT_VALID | UNKNOWN_PROPERTY..=MISSING_PROPERTY | UNAUTHORIZED | ABORT)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_chunk_is_read_only_whole_and_only_if_its_lengths_are_true() {
        let mut chunk = Vec::new();
        Deflater::new().encode(&[7; 1000], true, &mut chunk).unwrap();
        let mut inflater = Inflater::default();
        assert!((0..chunk.len()).all(|cut| inflater.decode(&chunk[..cut]) == Ok(None)));
        assert_eq!(inflater.decode(&chunk), Ok(Some((true, chunk.len()))));
        assert_eq!(inflater.plain, [7; 1000]);
        for lie in [0, 999, 1001, u32::MAX] {
            chunk[4..8].copy_from_slice(&lie.to_be_bytes());
            assert!(inflater.decode(&chunk).is_err());
        }
    }
}
