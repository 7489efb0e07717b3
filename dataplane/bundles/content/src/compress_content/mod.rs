mod codec;
mod compressor;
mod snappy;

pub use codec::Format;
pub use compressor::Compressor;

use crate::expansion::Allowance;
use crate::level::Level;
use crate::worker::{self, Product};
use crate::{entry_name, tar_layout};
use penstock_api::{
    Attribute, Choice, Component, Content, Context, Error, Fault, FlowFile, Processor, Relationship, Result, Writer,
    fragments,
};
use std::convert::Infallible;
use std::io::{self, Read};
use std::num::NonZero;

/// Compresses or decompresses content of any size.
///
/// It writes gzip as one member, and reads any number of members or frames of gzip, bzip2, xz, LZ4 and zstd. A
/// stream that needs a dictionary of over 128 MB, or has a Snappy block of over 64 MB, is refused.
#[derive(Component)]
#[component(nifi = "org.apache.nifi.processors.standard.CompressContent", check = CompressContent::check)]
#[tuning("Batch Size", unless = "1")]
pub struct CompressContent {
    /// Which way to go.
    #[property("Mode", default = "compress")]
    mode: Mode,
    /// The format.
    #[property("Compression Format", default = "use mime.type attribute")]
    format: Format,
    /// From 0 to 9, for gzip, deflate, xz, zstd and Brotli. A higher one is slower and makes less. For zstd it is
    /// doubled.
    #[property("Compression Level", default = "1", when = mode == Mode::Compress)]
    level: Level,
    /// Whether to add the format's extension to the filename, or to remove it when decompressing.
    #[property("Update Filename", default = "false")]
    renames: bool,
    /// As in MiNiFi C++: whether the content is the first entry of a TAR archive, which is what is compressed.
    #[property("Encapsulate in TAR", default = "false")]
    is_in_tar: bool,
    /// Content that decompresses to over 64 MB, and to over this many times its size, is refused. NiFi has no limit.
    #[property("Maximum Expansion Ratio", default = "1000", when = mode == Mode::Decompress)]
    max_ratio: NonZero<u64>,
    /// FlowFiles that were compressed or decompressed, and those whose `mime.type` names no format.
    success: Relationship,
    /// FlowFiles that are not in the format, expand too much, or need a `mime.type` and lack it.
    #[relationship("failure", failure)]
    _failure: Relationship,
    /// The format's media type. Decompressing removes it.
    #[writes("mime.type")]
    mime_type: Attribute,
    #[state]
    compressor: Compressor,
}

#[derive(Choice, Clone, Copy, PartialEq)]
enum Mode {
    /// Makes content smaller.
    #[choice("compress")]
    Compress,
    /// Restores it.
    #[choice("decompress")]
    Decompress,
}

impl Processor for CompressContent {
    async fn process(&self, file: &mut FlowFile, cx: &Context) -> Result<Relationship> {
        let format = match (self.format, file.get(self.mime_type)) {
            (Format::ByMimeType, None) => return Err(Error::data("it has no `mime.type` attribute")),
            (Format::ByMimeType, Some(mime_type)) => Format::of(mime_type),
            (format, _) => Some(format),
        };
        let Some(format) = format else { return Ok(self.success) };
        let (mime_type, extension) = format.labels();
        let tar = if self.is_in_tar { ".tar" } else { "" };
        let (mut writer, name) = (cx.writer(), fragments::filename(file));
        let new_name = if self.mode == Mode::Compress {
            let content = if self.is_in_tar { Box::pin(in_tar(file, cx)).await? } else { file.content().clone() };
            self.compressor.write(format, self.level, content, &mut writer, cx).await?;
            let new_name = self.renames.then(|| [name, tar, extension].concat());
            file.set(self.mime_type, mime_type);
            new_name
        } else {
            let outcome = self.decompress(format, file.content(), &mut writer, cx).await;
            outcome.map_err(|error| error.context(format_args!("cannot decompress it as {format}")))?;
            let bare = without_suffix(name, extension).filter(|_| self.renames);
            let new_name = bare.map(|bare| without_suffix(bare, tar).unwrap_or(bare).to_owned());
            file.remove(self.mime_type);
            new_name
        };
        if let Some(name) = new_name {
            file.set(Attribute::FILENAME, name);
        }
        file.set_content(writer.finish().await?);
        Ok(self.success)
    }
}

impl CompressContent {
    fn check(&mut self) -> Result<(), Fault> {
        if self.mode == Mode::Decompress && self.format == Format::SnappyHadoop {
            return Err(Fault::invalid("`snappy-hadoop` can only be compressed"));
        }
        Ok(())
    }

    async fn decompress(&self, format: Format, content: &Content, writer: &mut Writer, cx: &Context) -> Result<()> {
        /// Up to here, another thread would cost more than it spares.
        const SMALL_BYTES: u64 = 256 << 10;
        const STEP_BYTES: u64 = 64 << 10;
        if content.size() == 0 {
            return Err(Error::data("it is empty"));
        }
        let mut allowance = Allowance::new(content.size(), self.max_ratio);
        let mut write = async |bytes: &[u8]| -> Result<()> {
            allowance.spend(bytes.len() as u64)?;
            Ok(writer.write(bytes).await?)
        };
        if format.decodes_in_steps() && content.size() <= SMALL_BYTES && !self.is_in_tar {
            let (input, mut step) = (content.bytes().await?, vec![]);
            let mut decoder = format.decoder(&input[..])?;
            while decoder.by_ref().take(STEP_BYTES).read_to_end(&mut step)? > 0 {
                write(&step).await?;
                step.clear();
                cx.breathe().await;
            }
            return Ok(());
        }
        let (is_in_tar, limit_bytes) = (self.is_in_tar, Allowance::new(content.size(), self.max_ratio).limit_bytes());
        let work = move |input, output: &mut _| match format.decoder(input)? {
            decoder if is_in_tar => tar_layout::copy_first_file(decoder.take(limit_bytes), output),
            mut decoder => io::copy(&mut decoder, output).map(drop),
        };
        Box::pin(worker::run(cx, content, work, async |Product::<Infallible>::Bytes(bytes)| write(&bytes).await)).await
    }
}

async fn in_tar(file: &FlowFile, cx: &Context) -> Result<Content> {
    let (name, mut writer) = (entry_name::parts(fragments::filename(file)).join("/"), cx.writer());
    writer.write(&tar_layout::header(&name, file.size(), tar_layout::DEFAULT_MODE, cx.wall_ms())?).await?;
    writer.copy(file.content()).await?;
    writer.write(&[tar_layout::padding(file.size()), tar_layout::END].concat()).await?;
    Ok(writer.finish().await?)
}

fn without_suffix<'a>(name: &'a str, suffix: &str) -> Option<&'a str> {
    let (bare, end) = name.split_at_checked(name.len().checked_sub(suffix.len())?)?;
    end.eq_ignore_ascii_case(suffix).then_some(bare)
}
