//! Reading packages of FlowFiles. Their contents stay slices of the package.

use super::archive::{self, Member};
use super::{Tally, UNKNOWN_TYPE, UnpackContent};
use crate::entry_name;
use crate::packages::{ATTRIBUTES_ENTRY, CONTENT_ENTRY, Version};
use crate::worker::{self, Product};
use crate::xml::Element;
use penstock_api::{Content, Context, Error, FlowFile, Result};
use penstock_site_to_site::package::{Decoder, Event, Limits, MAGIC};

impl UnpackContent {
    pub(super) async fn unpack_stream(
        &self,
        file: &mut FlowFile,
        version: Version,
        tally: &mut Tally,
        cx: &Context,
    ) -> Result<()> {
        let (content, mut decoder) = (file.content().clone(), Decoder::new(Limits::default()));
        let (mut reader, mut end, mut is_between) = (content.reader(), 0, true);
        while let Some(stretch) = reader.next().await? {
            let mut rest = &stretch[..];
            end += rest.len() as u64;
            loop {
                if version == Version::V2 && !rest.is_empty() && std::mem::take(&mut is_between) {
                    decoder.next(&mut &MAGIC[..])?;
                }
                match decoder.next(&mut rest)? {
                    None => break,
                    Some(Event::Content(_)) => {}
                    Some(Event::End) => is_between = true,
                    Some(Event::Start { attributes, content_bytes }) => {
                        let start = end - rest.len() as u64;
                        self.restore(file, content.slice(start..start + content_bytes), attributes.iter(), tally)
                            .await?;
                    }
                }
                cx.breathe().await;
            }
        }
        Ok(decoder.finish()?)
    }

    pub(super) async fn unpack_tars(&self, file: &mut FlowFile, tally: &mut Tally, cx: &Context) -> Result<()> {
        let malformed = || Error::data(format_args!("`{ATTRIBUTES_ENTRY}` and `{CONTENT_ENTRY}` are expected in turn"));
        let (content, mut properties) = (file.content().clone(), None);
        let take = async |product: Product<Member>| {
            let Product::Mark(member) = product else { return Err(malformed()) };
            let entry = member.slice_of(&content)?.ok_or_else(malformed)?;
            match (&*member.name, properties.take()) {
                (ATTRIBUTES_ENTRY, None) if entry.size() > Limits::default().attribute_bytes => {
                    return Err(Error::data("a FlowFile's attributes are larger than 16 MB"));
                }
                (ATTRIBUTES_ENTRY, None) => {
                    properties = Some(Element::parse(&String::from_utf8_lossy(&entry.bytes().await?))?);
                }
                (CONTENT_ENTRY, Some(properties)) => {
                    let attributes =
                        properties.children("entry").filter_map(|entry| Some((entry.get("key")?, &*entry.text)));
                    self.restore(file, entry, attributes, tally).await?;
                }
                _ => return Err(malformed()),
            }
            Ok(())
        };
        worker::run(cx, &content, |input, output| archive::read_tar(input, output, |_| Ok(true), true), take).await?;
        properties.map_or(Ok(()), |_| Err(malformed()))
    }

    async fn restore(
        &self,
        file: &mut FlowFile,
        content: Content,
        attributes: impl Iterator<Item = (&str, &str)>,
        tally: &mut Tally,
    ) -> Result<()> {
        let child = file.child(self.success, content).await?.set(self.mime_type, UNKNOWN_TYPE);
        for (name, value) in attributes {
            let climbs = || value.split(['/', '\\']).any(|part| part == "..");
            match name {
                "filename" if climbs() || value.starts_with('/') => child.set(name, entry_name::parts(value).join("/")),
                "path" if climbs() => child.set(name, entry_name::parts(value).join("/") + "/"),
                _ => child.set(name, value),
            };
            if name == self.identifier.name() {
                tally.identifier.get_or_insert_with(|| value.into());
            }
        }
        tally.count += 1;
        if tally.identifier.is_none() {
            child.set_number(self.index, tally.count);
        }
        Ok(())
    }
}
