//! Storing the parts of a `multipart/form-data` body as it arrives.

use super::admission::unstored;
use super::body::Inbound;
use super::refusal::Refusal;
use super::{Headers, header, header_text, parameter};
use memchr::memmem::{Finder, find};
use penstock_api::{Content, Context, FlowFile};

const MAX_PARTS: usize = 1000;
const MAX_PART_HEAD_BYTES: usize = 8 << 10;

pub struct Part {
    headers: Headers,
    pub content: Content,
}

impl Part {
    /// Whether it is a form's field of that name, and not a file.
    pub fn is_field(&self, name: &str) -> bool {
        let disposition = header(&self.headers, "content-disposition").unwrap_or_default();
        parameter(disposition, "name").as_deref() == Some(name) && parameter(disposition, "filename").is_none()
    }

    /// Sets NiFi's attributes for the part. `number` counts from 1.
    pub fn describe(&self, file: &mut FlowFile, number: usize, count: usize) {
        for (name, value) in &self.headers {
            file.set(&format!("http.headers.multipart.{name}"), value);
        }
        let disposition = header(&self.headers, "content-disposition").unwrap_or_default();
        let details = [
            ("http.multipart.content.type", header(&self.headers, "content-type").map(str::to_owned)),
            ("http.multipart.name", parameter(disposition, "name")),
            ("http.multipart.filename", parameter(disposition, "filename")),
        ];
        details.into_iter().for_each(|(name, value)| _ = value.map(|value| file.set(name, value)));
        file.set_number("http.multipart.size", self.content.size());
        file.set_number("http.multipart.fragments.sequence.number", number);
        file.set_number("http.multipart.fragments.total.number", count);
    }
}

pub fn is_form(content_type: &[u8]) -> bool {
    content_type.get(..19).is_some_and(|start| start.eq_ignore_ascii_case(b"multipart/form-data"))
}

/// The parts are slices of one content, so small ones do not add up in memory.
pub async fn store(
    cx: &Context,
    body: &mut Inbound<'_>,
    content_type: &[u8],
    max_bytes: u64,
) -> Result<Vec<Part>, Refusal> {
    let boundary = parameter(&header_text(content_type), "boundary").filter(|boundary| !boundary.is_empty());
    let boundary = boundary.ok_or_else(|| Refusal::bad("the Content-Type names no multipart boundary"))?;
    let delimiter = format!("\r\n--{boundary}");
    // The first delimiter need not follow a line break.
    let mut window = Window { body, bytes: b"\r\n".to_vec(), start: 0, received: 0, max_bytes };
    let (finder, mut writer, mut parts) = (Finder::new(&delimiter), cx.writer(), Vec::<(Headers, u64)>::new());
    loop {
        let found = finder.find(window.rest());
        let length = found.unwrap_or(window.rest().len().saturating_sub(delimiter.len() - 1));
        if let Some((_, end)) = parts.last_mut() {
            writer.write(&window.rest()[..length]).await.map_err(|error| unstored(cx, error))?;
            *end = writer.size();
        }
        window.start += length;
        if found.is_none() {
            window.extend().await?;
            continue;
        }
        window.start += delimiter.len();
        let Some(headers) = window.part_head().await? else { break };
        if parts.len() == MAX_PARTS {
            return Err(Refusal::too_large(format_args!("a request may have {MAX_PARTS} parts")));
        }
        parts.push((headers, writer.size()));
    }
    while window.receive().await? {
        window.start = window.bytes.len();
    }
    let (all, mut start) = (writer.finish().await.map_err(|error| unstored(cx, error))?, 0);
    let part = |(headers, end)| Part { headers, content: all.slice(std::mem::replace(&mut start, end)..end) };
    Ok(parts.into_iter().map(part).collect())
}

/// What has arrived and is not yet dealt with.
struct Window<'a, 'b> {
    body: &'a mut Inbound<'b>,
    bytes: Vec<u8>,
    start: usize,
    received: u64,
    max_bytes: u64,
}

impl Window<'_, '_> {
    fn rest(&self) -> &[u8] {
        &self.bytes[self.start..]
    }

    async fn receive(&mut self) -> Result<bool, Refusal> {
        let Some(bytes) = self.body.next().await? else { return Ok(false) };
        self.received += bytes.len() as u64;
        if self.received > self.max_bytes {
            return Err(Refusal::too_large(format_args!("a multipart request may have {} bytes", self.max_bytes)));
        }
        self.bytes.drain(..std::mem::take(&mut self.start));
        self.bytes.extend_from_slice(&bytes);
        Ok(true)
    }

    async fn extend(&mut self) -> Result<(), Refusal> {
        self.receive().await?.then_some(()).ok_or_else(|| Refusal::bad("the multipart body lacks its last boundary"))
    }

    /// What follows a delimiter. `None` if that was the last.
    async fn part_head(&mut self) -> Result<Option<Headers>, Refusal> {
        loop {
            let rest = self.rest();
            if rest.starts_with(b"--") {
                return Ok(None);
            }
            if let Some(end) = find(&rest[..rest.len().min(MAX_PART_HEAD_BYTES)], b"\r\n\r\n") {
                let (padding, lines) = rest[..end + 4].split_at(find(rest, b"\r\n").unwrap_or(end) + 2);
                let mut room = [httparse::EMPTY_HEADER; 32];
                let (Ok(httparse::Status::Complete((_, parsed))), []) =
                    (httparse::parse_headers(lines, &mut room), padding.trim_ascii())
                else {
                    return Err(Refusal::bad("the headers of a part are malformed"));
                };
                let headers = parsed.iter().map(|header| (header.name.to_owned(), header_text(header.value))).collect();
                self.start += end + 4;
                return Ok(Some(headers));
            }
            if rest.len() >= MAX_PART_HEAD_BYTES {
                return Err(Refusal::too_large(format_args!("a part's headers may have {MAX_PART_HEAD_BYTES} bytes")));
            }
            self.extend().await?;
        }
    }
}
