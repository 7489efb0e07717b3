//! A message in MIME, whose attachment is encoded as it is sent.

use data_encoding::BASE64;
use lettre::message::header::{ContentDisposition, ContentType, HeaderName, HeaderValue, Headers, MIME_VERSION_1_0};
use lettre::message::{Body, Mailboxes};
use penstock_api::{Charset, Content, Error, FromText, Result};

/// Addresses between commas, each perhaps with a name. There may be none.
#[derive(Clone)]
pub struct Addresses(pub Mailboxes);

/// A character set, with the name that it was given.
pub struct NamedCharset(pub Charset, String);

pub struct Attachment {
    pub name: String,
    pub mime_type: ContentType,
    pub content: Content,
}

/// What comes before the attachment's lines, the attachment, and what comes after.
pub struct Message {
    pub head: Vec<u8>,
    pub attached: Content,
    pub tail: Vec<u8>,
}

/// A line of Base64 holds this much.
pub const LINE_BYTES: usize = 57;

impl FromText for Addresses {
    fn from_text(text: &str) -> Result<Addresses, String> {
        let text = text.trim().trim_end_matches(',');
        let parsed = if text.is_empty() { Some(Mailboxes::new()) } else { text.parse().ok() };
        let parsed = parsed.filter(|_| !text.contains(char::is_control)).map(Addresses);
        parsed
            .ok_or_else(|| format!("{text:?} is not a list of addresses, such as `a@example.org, Bo <b@example.org>`"))
    }
}

impl FromText for NamedCharset {
    const KIND: penstock_api::ValueKind = Charset::KIND;

    fn from_text(text: &str) -> Result<NamedCharset, String> {
        Ok(NamedCharset(Charset::from_text(text)?, text.trim().into()))
    }
}

/// Line breaks in the value become spaces, so that it stays one header.
pub fn set_header(headers: &mut Headers, name: &str, value: &str) -> Result<()> {
    let key = HeaderName::new_from_ascii(name.into()).ok().filter(|_| name.bytes().all(|byte| byte.is_ascii_graphic()));
    let key = key.ok_or_else(|| Error::data(format_args!("{name:?} cannot name a header")))?;
    headers.insert_raw(HeaderValue::new(key, one_line(value)));
    Ok(())
}

/// Whether a header says who sends, who receives, or how the message is built.
pub fn is_reserved(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    ["from", "sender", "to", "cc", "bcc", "reply-to", "return-path", "mime-version"].contains(&name.as_str())
        || name.starts_with("content-")
        || name.starts_with("resent-")
}

pub fn base64_lines(bytes: &[u8]) -> Vec<u8> {
    let mut lines = String::with_capacity(bytes.len().div_ceil(LINE_BYTES) * 78);
    for line in bytes.chunks(LINE_BYTES) {
        BASE64.encode_append(line, &mut lines);
        lines.push_str("\r\n");
    }
    lines.into_bytes()
}

impl Message {
    /// The boundary must be one that the text's author could not guess.
    pub fn new(
        mut headers: Headers,
        text: String,
        (mime_type, NamedCharset(charset, charset_name)): (&str, &NamedCharset),
        attachment: Option<Attachment>,
        boundary: &str,
    ) -> Result<Message> {
        let has_charset = mime_type.to_ascii_lowercase().contains("charset=");
        let whole_type =
            if has_charset { mime_type.into() } else { format!("{mime_type}; charset=\"{charset_name}\"") };
        let whole_type = ContentType::parse(&one_line(&whole_type));
        let body =
            if *charset == Charset::UTF_8 { Body::new(text) } else { Body::new(charset.encode(&text).into_owned()) };
        let mut part = Headers::new();
        part.set(whole_type.map_err(|_| Error::data(format_args!("{mime_type:?} is not a content type")))?);
        part.set(body.encoding());
        headers.set(MIME_VERSION_1_0);
        let Some(Attachment { name, mime_type, content }) = attachment else {
            let mut head = [format!("{headers}{part}\r\n").as_bytes(), body.as_ref()].concat();
            if !head.ends_with(b"\r\n") {
                head.extend(b"\r\n");
            }
            return Ok(Message { head, attached: Content::default(), tail: vec![] });
        };
        let mut second = Headers::new();
        second.set(mime_type);
        second.set(ContentDisposition::attachment(&one_line(&name)));
        let before = format!(
            "{headers}Content-Type: multipart/mixed; boundary=\"{boundary}\"\r\n\r\n--{boundary}\r\n{part}\r\n"
        );
        let between = format!("\r\n--{boundary}\r\n{second}Content-Transfer-Encoding: base64\r\n\r\n");
        let head = [before.as_bytes(), body.as_ref(), between.as_bytes()].concat();
        Ok(Message { head, attached: content, tail: format!("\r\n--{boundary}--\r\n").into_bytes() })
    }
}

fn one_line(text: &str) -> String {
    text.replace(char::is_control, " ")
}
