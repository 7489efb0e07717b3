//! Storing the FlowFiles of a package.

use crate::http::admission::unstored;
use crate::http::body::Inbound;
use crate::http::refusal::Refusal;
use penstock_api::{Content, Context};
use penstock_site_to_site::Attributes;
use penstock_site_to_site::package::{Decoder, Error, Event, Limits, MAGIC};

const MAX_FILES: usize = 100_000;
const MAX_ATTRIBUTE_BYTES: usize = 64 << 20;

/// The contents are slices of one, so small ones do not add up in memory.
pub async fn store(cx: &Context, body: &mut Inbound<'_>, is_v2: bool) -> Result<Vec<(Attributes, Content)>, Refusal> {
    let refuse = |error| match error {
        Error::TooLarge { .. } => Refusal::too_large(error),
        _ => Refusal::bad(error),
    };
    let mut decoder = Decoder::new(Limits { attribute_bytes: 8 << 20, ..Limits::default() });
    let (mut writer, mut files, mut attribute_bytes, mut is_between) = (cx.writer(), vec![], 0, true);
    while let Some(bytes) = body.next().await? {
        let mut input = &bytes[..];
        loop {
            // Version 2 is version 3 without the magic.
            if is_v2 && !input.is_empty() && std::mem::take(&mut is_between) {
                decoder.next(&mut &MAGIC[..]).map_err(refuse)?;
            }
            match decoder.next(&mut input).map_err(refuse)? {
                Some(Event::Start { attributes, content_bytes }) => {
                    attribute_bytes += attributes.bytes() + attributes.len() * 16;
                    if files.len() == MAX_FILES || attribute_bytes > MAX_ATTRIBUTE_BYTES {
                        let megabytes = MAX_ATTRIBUTE_BYTES >> 20;
                        let limits =
                            format!("a package may have {MAX_FILES} FlowFiles and {megabytes} MB of attributes");
                        return Err(Refusal::too_large(limits));
                    }
                    files.push((attributes.clone(), writer.size()..writer.size().saturating_add(content_bytes)));
                }
                Some(Event::Content(bytes)) => writer.write(bytes).await.map_err(|error| unstored(cx, error))?,
                Some(Event::End) => is_between = true,
                None => break,
            }
        }
    }
    decoder.finish().map_err(refuse)?;
    let all = writer.finish().await.map_err(|error| unstored(cx, error))?;
    Ok(files.into_iter().map(|(attributes, range)| (attributes, all.slice(range))).collect())
}
