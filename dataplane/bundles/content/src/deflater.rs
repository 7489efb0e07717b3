//! Deflate on the shard, in steps of well under a millisecond.

use flate2::{Compress, Compression, Crc, FlushCompress, Status};
use penstock_api::{Content, Context, Result, Writer};

/// It has about 400 KB of tables, so keep it for the next stream.
pub struct Deflater {
    compress: Compress,
    output: Vec<u8>,
    is_zlib: bool,
}

impl Deflater {
    pub fn new(level: u32, is_zlib: bool) -> Deflater {
        let compress = Compress::new(Compression::new(level), is_zlib);
        Deflater { compress, output: Vec::with_capacity(2 * STEP_BYTES), is_zlib }
    }

    pub fn is_zlib(&self) -> bool {
        self.is_zlib
    }

    /// Appends one whole stream, and gives the content's CRC-32 unless it is a zlib stream.
    pub async fn write(&mut self, content: &Content, writer: &mut Writer, cx: &Context) -> Result<u32> {
        self.compress.reset();
        let (mut reader, mut crc) = (content.reader(), Crc::new());
        while let Some(bytes) = reader.next().await? {
            for mut step in bytes.chunks(STEP_BYTES) {
                crc.update(if self.is_zlib { &[] } else { step });
                while !step.is_empty() {
                    self.step(&mut step, FlushCompress::None, writer).await?;
                }
                cx.breathe().await;
            }
        }
        while self.step(&mut &[][..], FlushCompress::Finish, writer).await? != Status::StreamEnd {}
        Ok(crc.sum())
    }

    async fn step(&mut self, input: &mut &[u8], flush: FlushCompress, writer: &mut Writer) -> Result<Status> {
        self.output.clear();
        let before = self.compress.total_in();
        let status = self.compress.compress_vec(input, &mut self.output, flush)?;
        *input = &input[(self.compress.total_in() - before) as usize..];
        writer.write(&self.output).await?;
        Ok(status)
    }
}

const STEP_BYTES: usize = 16 << 10;
