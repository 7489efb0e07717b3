//! Compresses content, on another thread if that takes long.

use super::Format;
use crate::deflater::Deflater;
use crate::level::Level;
use crate::worker::{self, Product};
use penstock_api::{Content, Context, Result, Writer};
use std::cell::Cell;
use std::convert::Infallible;

/// It keeps its tables from one content to the next, so always give it the same level.
#[derive(Default)]
pub struct Compressor {
    deflater: Cell<Option<Deflater>>,
}

impl Compressor {
    pub async fn write(
        &self,
        format: Format,
        level: Level,
        content: Content,
        writer: &mut Writer,
        cx: &Context,
    ) -> Result<()> {
        let (level, size) = (level.0, content.size());
        match format {
            Format::Gzip => {
                writer.write(b"\x1f\x8b\x08\0\0\0\0\0\0\xff").await?;
                let crc = self.deflate(level, content, false, writer, cx).await?;
                writer.write([crc.to_le_bytes(), (size as u32).to_le_bytes()].as_flattened()).await?;
            }
            Format::Deflate => drop(self.deflate(level, content, true, writer, cx).await?),
            _ if size <= format.quick_bytes(level) => {
                let mut compressed = vec![];
                format.encode(level, size, &content.bytes().await?[..], &mut compressed)?;
                writer.write(&compressed).await?;
            }
            _ => {
                let work = move |input, output: &mut _| format.encode(level, size, input, output);
                let take = async |Product::<Infallible>::Bytes(bytes)| Ok(writer.write(&bytes).await?);
                Box::pin(worker::run(cx, &content, work, take)).await?;
            }
        }
        Ok(())
    }

    async fn deflate(
        &self,
        level: u32,
        content: Content,
        is_zlib: bool,
        writer: &mut Writer,
        cx: &Context,
    ) -> Result<u32> {
        let kept = self.deflater.take().filter(|deflater| deflater.is_zlib() == is_zlib);
        let mut deflater = kept.unwrap_or_else(|| Deflater::new(level, is_zlib));
        let crc = deflater.write(&content, writer, cx).await?;
        self.deflater.set(Some(deflater));
        Ok(crc)
    }
}
