//! FlowFile v3 packages: any number of FlowFiles, with their attributes, as one stream of bytes.
//!
//! Nothing here does I/O. To pack a FlowFile, write [`encode_header`] and then its content. To unpack, give a
//! [`Decoder`] the stream in pieces of any size.
//!
//! ```
//! use penstock_site_to_site::package::{Decoder, Event, Limits, encode_header};
//!
//! let mut package = Vec::new();
//! encode_header(&mut package, [("filename", "a.txt")], 5)?;
//! package.extend_from_slice(b"hello");
//!
//! let mut decoder = Decoder::new(Limits::default());
//! let mut piece = &package[..];
//! while let Some(event) = decoder.next(&mut piece)? {
//!     match event {
//!         Event::Start { attributes, .. } => assert_eq!(attributes.get("filename"), Some("a.txt")),
//!         Event::Content(bytes) => assert_eq!(bytes, b"hello"),
//!         Event::End => {}
//!     }
//! }
//! decoder.finish()?;
//! # Ok::<(), penstock_site_to_site::package::Error>(())
//! ```

use crate::Attributes;

/// The media type of a package.
pub const MIME_TYPE: &str = "application/flowfile-v3";

/// The bytes that start each FlowFile.
pub const MAGIC: &[u8; 7] = b"NiFiFF3";

/// Appends all that goes before a FlowFile's content. NiFi refuses to unpack a FlowFile without attributes.
pub fn encode_header<N: AsRef<str>, V: AsRef<str>>(
    out: &mut Vec<u8>,
    attributes: impl IntoIterator<Item = (N, V)>,
    content_bytes: u64,
) -> Result<(), Error> {
    Layout::V3.encode_header(out, attributes, content_bytes)
}

/// What one FlowFile may claim. A claim is checked before any memory is spent on it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    pub attributes: u64,
    /// All names and values together.
    pub attribute_bytes: u64,
    pub content_bytes: u64,
}

impl Default for Limits {
    fn default() -> Limits {
        Limits { attributes: 25_000, attribute_bytes: 16 << 20, content_bytes: i64::MAX as u64 }
    }
}

/// Each FlowFile is one `Start`, any number of non-empty `Content`s, and one `End`.
#[derive(Debug, PartialEq, Eq)]
pub enum Event<'a> {
    Start { attributes: &'a Attributes, content_bytes: u64 },
    Content(&'a [u8]),
    End,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("not a FlowFile v3 package: a FlowFile must start with NiFiFF3")]
    NotPackage,
    #[error("the data ends in the middle of a FlowFile")]
    Truncated,
    #[error("a FlowFile has {claimed} {what}, and the limit is {limit}")]
    TooLarge { what: &'static str, claimed: u64, limit: u64 },
}

/// The two ways in which NiFi lays out a FlowFile. They differ only in the magic and the width of lengths.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    V3,
    /// The data packet of NiFi's site-to-site protocols.
    Packet,
}

impl Layout {
    /// As [`encode_header`]. On an error `out` is left as it was.
    pub fn encode_header<N: AsRef<str>, V: AsRef<str>>(
        self,
        out: &mut Vec<u8>,
        attributes: impl IntoIterator<Item = (N, V)>,
        content_bytes: u64,
    ) -> Result<(), Error> {
        let start = out.len();
        self.append_header(out, attributes, content_bytes).inspect_err(|_| out.truncate(start))
    }

    fn append_header<N: AsRef<str>, V: AsRef<str>>(
        self,
        out: &mut Vec<u8>,
        attributes: impl IntoIterator<Item = (N, V)>,
        content_bytes: u64,
    ) -> Result<(), Error> {
        if self == Layout::V3 {
            out.extend_from_slice(MAGIC);
        }
        // The count is filled in afterwards, so that the caller need not know it.
        let count_at = out.len();
        out.resize(count_at + self.length_width(), 0);
        let mut count = 0;
        for (name, value) in attributes {
            for field in [name.as_ref(), value.as_ref()] {
                let (length, from) = self.length("bytes in one attribute", field.len())?;
                out.extend_from_slice(&length[from..]);
                out.extend_from_slice(field.as_bytes());
            }
            count += 1;
        }
        let (length, from) = self.length("attributes", count)?;
        out.splice(count_at..count_at + self.length_width(), length[from..].iter().copied());
        out.extend_from_slice(&content_bytes.to_be_bytes());
        Ok(())
    }

    /// The encoding is the array from the returned index on.
    fn length(self, what: &'static str, length: usize) -> Result<([u8; 6], usize), Error> {
        check(what, length as u64, i32::MAX as u64)?;
        let [a, b, c, d] = (length as u32).to_be_bytes();
        let from = match self {
            Layout::Packet => 2,
            Layout::V3 if (length as u64) < WIDE_LENGTH_FOLLOWS => 4,
            Layout::V3 => 0,
        };
        Ok(([0xff, 0xff, a, b, c, d], from))
    }

    fn length_width(self) -> usize {
        match self {
            Layout::V3 => 2,
            Layout::Packet => 4,
        }
    }
}

/// Unpacks a stream. It holds one FlowFile's attributes and never any content.
#[derive(Debug)]
pub struct Decoder {
    layout: Layout,
    limits: Limits,
    state: State,
    /// The start of a field that lies across pieces.
    partial: Vec<u8>,
    attributes: Attributes,
    fields_left: u64,
    attribute_bytes: u64,
}

impl Decoder {
    pub fn new(limits: Limits) -> Decoder {
        Decoder::with_layout(Layout::V3, limits)
    }

    pub fn with_layout(layout: Layout, limits: Limits) -> Decoder {
        Decoder {
            layout,
            limits,
            state: State::first(layout),
            partial: Vec::new(),
            attributes: Attributes::default(),
            fields_left: 0,
            attribute_bytes: 0,
        }
    }

    /// Takes the next event from the front of `input`. `None` means that `input` is used up and more is needed.
    ///
    /// As in NiFi, invalid UTF-8 in an attribute becomes U+FFFD. After an error, every call returns that error.
    pub fn next<'a, 'i: 'a>(&'a mut self, input: &mut &'i [u8]) -> Result<Option<Event<'a>>, Error> {
        match self.state {
            State::Failed(ref error) => Err(error.clone()),
            State::Content { left: 0 } => {
                self.state = State::first(self.layout);
                Ok(Some(Event::End))
            }
            State::Content { .. } if input.is_empty() => Ok(None),
            State::Content { left } => {
                let (content, rest) = input.split_at(left.min(input.len() as u64) as usize);
                *input = rest;
                self.state = State::Content { left: left - content.len() as u64 };
                Ok(Some(Event::Content(content)))
            }
            State::Header { .. } => {
                let size = self.header(input).inspect_err(|error| self.state = State::Failed(error.clone()))?;
                Ok(size.map(|content_bytes| Event::Start { attributes: &self.attributes, content_bytes }))
            }
        }
    }

    /// Checks that the stream may end here, between two FlowFiles.
    pub fn finish(&self) -> Result<(), Error> {
        match &self.state {
            State::Failed(error) => Err(error.clone()),
            State::Content { left: 0 } => Ok(()),
            state if *state == State::first(self.layout) && self.partial.is_empty() => Ok(()),
            State::Header { field: Field::Magic, .. } if !MAGIC.starts_with(&self.partial) => Err(Error::NotPackage),
            _ => Err(Error::Truncated),
        }
    }

    /// Reads header fields until `input` ends or the content's size is known.
    fn header(&mut self, input: &mut &[u8]) -> Result<Option<u64>, Error> {
        while let State::Header { field, width } = self.state {
            let Some((bytes, rest)) = input.split_at_checked(width - self.partial.len()) else {
                self.partial.extend_from_slice(std::mem::take(input));
                return Ok(None);
            };
            *input = rest;
            self.state = if self.partial.is_empty() {
                self.field(field, bytes)?
            } else {
                let mut whole = std::mem::take(&mut self.partial);
                whole.extend_from_slice(bytes);
                self.field(field, &whole)?
            };
        }
        Ok(if let State::Content { left } = self.state { Some(left) } else { None })
    }

    /// Takes one whole field, and says what follows it.
    fn field(&mut self, field: Field, bytes: &[u8]) -> Result<State, Error> {
        let number = || bytes.iter().fold(0, |number, &byte| number << 8 | u64::from(byte));
        let length_width = self.layout.length_width();
        match field {
            Field::Magic if bytes == MAGIC => return Ok(State::Header { field: Field::Count, width: length_width }),
            Field::Magic => return Err(Error::NotPackage),
            Field::Count | Field::Length if bytes.len() == 2 && number() == WIDE_LENGTH_FOLLOWS => {
                return Ok(State::Header { field, width: 4 });
            }
            Field::Length => {
                self.attribute_bytes = self.attribute_bytes.saturating_add(number());
                check("bytes of attributes", self.attribute_bytes, self.limits.attribute_bytes)?;
                return Ok(State::Header { field: Field::Text, width: number() as usize });
            }
            Field::Size => {
                check("bytes of content", number(), self.limits.content_bytes)?;
                return Ok(State::Content { left: number() });
            }
            Field::Count => {
                check("attributes", number(), self.limits.attributes)?;
                self.attributes.clear();
                self.attribute_bytes = 0;
                self.fields_left = 2 * number();
            }
            Field::Text => {
                match std::str::from_utf8(bytes) {
                    Ok(text) => self.attributes.push_field(text),
                    Err(_) => self.attributes.push_field(&String::from_utf8_lossy(bytes)),
                }
                self.fields_left -= 1;
            }
        }
        Ok(match self.fields_left {
            0 => State::Header { field: Field::Size, width: 8 },
            _ => State::Header { field: Field::Length, width: length_width },
        })
    }
}

const WIDE_LENGTH_FOLLOWS: u64 = 0xffff;

#[derive(Debug, PartialEq, Eq)]
enum State {
    Header { field: Field, width: usize },
    Content { left: u64 },
    Failed(Error),
}

impl State {
    fn first(layout: Layout) -> State {
        match layout {
            Layout::V3 => State::Header { field: Field::Magic, width: MAGIC.len() },
            Layout::Packet => State::Header { field: Field::Count, width: layout.length_width() },
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Field {
    Magic,
    Count,
    Length,
    Text,
    Size,
}

fn check(what: &'static str, claimed: u64, limit: u64) -> Result<(), Error> {
    if claimed > limit { Err(Error::TooLarge { what, claimed, limit }) } else { Ok(()) }
}

#[cfg(test)]
mod tests {
    use super::*;

    type Unpacked = Vec<(Attributes, Vec<u8>)>;

    fn unpack(layout: Layout, limits: Limits, bytes: &[u8], piece_bytes: usize) -> Result<Unpacked, Error> {
        let mut decoder = Decoder::with_layout(layout, limits);
        let (mut flowfiles, mut current) = (Vec::new(), <(Attributes, Vec<u8>)>::default());
        for mut piece in bytes.chunks(piece_bytes) {
            while let Some(event) = decoder.next(&mut piece)? {
                match event {
                    Event::Start { attributes, .. } => current.0 = attributes.clone(),
                    Event::Content(content) => current.1.extend_from_slice(content),
                    Event::End => flowfiles.push(std::mem::take(&mut current)),
                }
            }
        }
        decoder.finish().map(|()| flowfiles)
    }

    const SAMPLE: &[u8] = b"NiFiFF3\0\x01\0\x01a\0\x02bc\0\0\0\0\0\0\0\x02hi";

    #[test]
    fn writes_the_bytes_that_nifi_reads() {
        let mut out = Vec::new();
        encode_header(&mut out, [("a", "bc")], 2).unwrap();
        assert_eq!([&out[..], b"hi"].concat(), SAMPLE);
    }

    #[test]
    fn round_trips_in_pieces_of_any_size() {
        let limits = Limits { attributes: 70_000, ..Limits::default() };
        let flowfiles: Unpacked = vec![
            ([("név", "érték"), ("", "")].into_iter().collect(), b"content".to_vec()),
            (Attributes::default(), Vec::new()),
            ([65_534, 65_535, 65_536].map(|n| ("long", "x".repeat(n))).into_iter().collect(), vec![7; 1000]),
            ((0..65_535).map(|_| ("", "")).collect(), Vec::new()),
        ];
        for layout in [Layout::V3, Layout::Packet] {
            let mut bytes = Vec::new();
            for (attributes, content) in &flowfiles {
                layout.encode_header(&mut bytes, attributes.iter(), content.len() as u64).unwrap();
                bytes.extend_from_slice(content);
            }
            for piece_bytes in [1, 3, 4096, usize::MAX] {
                assert!(unpack(layout, limits, &bytes, piece_bytes).unwrap() == flowfiles);
            }
        }
    }

    #[test]
    fn names_every_cut_and_foreign_data() {
        for cut in 1..SAMPLE.len() {
            assert_eq!(unpack(Layout::V3, Limits::default(), &SAMPLE[..cut], 2), Err(Error::Truncated));
        }
        for foreign in [&b"plain text"[..], b"no"] {
            assert_eq!(unpack(Layout::V3, Limits::default(), foreign, 2), Err(Error::NotPackage));
        }
    }

    #[test]
    fn refuses_claims_beyond_the_limits() {
        let roomy = Limits::default();
        let tight = [
            Limits { attributes: 0, ..roomy },
            Limits { attribute_bytes: 2, ..roomy },
            Limits { content_bytes: 1, ..roomy },
        ];
        for limits in tight {
            assert!(matches!(unpack(Layout::V3, limits, SAMPLE, 9), Err(Error::TooLarge { .. })));
        }
        let lie = b"NiFiFF3\0\x01\xff\xff\xff\xff\xff\xff";
        assert!(matches!(unpack(Layout::V3, roomy, lie, 9), Err(Error::TooLarge { claimed: 0xffff_ffff, .. })));
    }
}
