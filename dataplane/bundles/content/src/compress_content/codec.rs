//! The compression formats, and the library for each.

use super::snappy;
use lz4_flex::frame::{BlockSize, FrameDecoder, FrameEncoder, FrameInfo};
use lzma_rust2::{LzmaOptions, LzmaReader, LzmaWriter, XzOptions, XzReader, XzWriter};
use penstock_api::Choice;
use std::io::{self, BufRead, Read, Write};

#[derive(Choice, Clone, Copy, PartialEq)]
pub enum Format {
    /// The format that the `mime.type` attribute names.
    #[choice("use mime.type attribute")]
    ByMimeType,
    /// `.gz`
    #[choice("gzip")]
    Gzip,
    /// A zlib stream: `.zlib`. As in NiFi, it is labelled `application/gzip`.
    #[choice("deflate")]
    Deflate,
    /// `.bz2`
    #[choice("bzip2")]
    Bzip2,
    /// `.xz`
    #[choice("xz-lzma2")]
    Xz,
    /// `.lzma`
    #[choice("lzma")]
    Lzma,
    /// The stream of snappy-java: `.snappy`
    #[choice("snappy")]
    Snappy,
    /// Hadoop's blocks, which can only be written: `.snappy`
    #[choice("snappy-hadoop")]
    SnappyHadoop,
    /// `.sz`
    #[choice("snappy framed")]
    SnappyFramed,
    /// `.lz4`
    #[choice("lz4-framed")]
    Lz4,
    /// `.zst`
    #[choice("zstd")]
    Zstd,
    /// `.br`
    #[choice("brotli")]
    Brotli,
}

impl Format {
    pub fn of(mime_type: &str) -> Option<Format> {
        Some(match mime_type.strip_prefix("application/")? {
            "gzip" | "x-gzip" => Format::Gzip,
            "deflate" | "x-deflate" => Format::Deflate,
            "bzip2" | "x-bzip2" => Format::Bzip2,
            "x-xz" => Format::Xz,
            "x-lzma" => Format::Lzma,
            "x-snappy" => Format::Snappy,
            "x-snappy-hadoop" => Format::SnappyHadoop,
            "x-snappy-framed" => Format::SnappyFramed,
            "x-lz4-framed" => Format::Lz4,
            "zstd" => Format::Zstd,
            "x-brotli" => Format::Brotli,
            _ => return None,
        })
    }

    /// Its media type and its extension.
    pub fn labels(self) -> (&'static str, &'static str) {
        match self {
            Format::ByMimeType => ("", ""),
            Format::Gzip => ("application/gzip", ".gz"),
            Format::Deflate => ("application/gzip", ".zlib"),
            Format::Bzip2 => ("application/x-bzip2", ".bz2"),
            Format::Xz => ("application/x-xz", ".xz"),
            Format::Lzma => ("application/x-lzma", ".lzma"),
            Format::Snappy => ("application/x-snappy", ".snappy"),
            Format::SnappyHadoop => ("application/x-snappy-hadoop", ".snappy"),
            Format::SnappyFramed => ("application/x-snappy-framed", ".sz"),
            Format::Lz4 => ("application/x-lz4-framed", ".lz4"),
            Format::Zstd => ("application/zstd", ".zst"),
            Format::Brotli => ("application/x-brotli", ".br"),
        }
    }

    /// How much it compresses in about half a millisecond.
    pub fn quick_bytes(self, level: u32) -> u64 {
        match self {
            Format::Snappy | Format::SnappyHadoop | Format::SnappyFramed | Format::Lz4 => 256 << 10,
            Format::Zstd if level <= 2 => 128 << 10,
            _ => 0,
        }
    }

    /// Whether a little output never takes long.
    pub fn decodes_in_steps(self) -> bool {
        matches!(self, Format::Gzip | Format::Deflate | Format::SnappyFramed | Format::Lz4 | Format::Zstd)
    }

    /// For the formats that the [`Deflater`](crate::deflater::Deflater) does not write.
    pub fn encode(self, level: u32, size: u64, mut input: impl Read, output: &mut impl Write) -> io::Result<()> {
        fn fill<W: Write>(input: &mut impl Read, mut encoder: W) -> io::Result<W> {
            io::copy(input, &mut encoder).map(|_| encoder)
        }
        // A dictionary that is larger than the input only takes time to clear.
        let fitted = |bytes: u32| u64::from(bytes).min(size.next_power_of_two().max(4096)) as u32;
        let input = &mut input;
        match self {
            Format::Bzip2 => {
                fill(input, bzip2::write::BzEncoder::new(output, bzip2::Compression::best()))?.finish()?;
            }
            Format::Xz => {
                let mut options = XzOptions::with_preset(level);
                options.lzma_options.dict_size = fitted(options.lzma_options.dict_size);
                fill(input, XzWriter::new(output, options)?)?.finish()?;
            }
            Format::Lzma => {
                let mut options = LzmaOptions::with_preset(6);
                options.dict_size = fitted(options.dict_size);
                fill(input, LzmaWriter::new_use_header(output, &options, None)?)?.finish()?;
            }
            Format::Snappy | Format::SnappyHadoop => snappy::encode(input, output, self == Format::SnappyHadoop)?,
            Format::SnappyFramed if size == 0 => output.write_all(b"\xff\x06\0\0sNaPpY")?,
            Format::SnappyFramed => fill(input, snap::write::FrameEncoder::new(output))?.flush()?,
            Format::Lz4 => {
                let info = FrameInfo::new().block_size(BlockSize::Max64KB).content_checksum(true);
                fill(input, FrameEncoder::with_frame_info(info, output))?.finish()?;
            }
            Format::Zstd => {
                let mut encoder = zstd::Encoder::new(output, 2 * level as i32)?;
                encoder.set_pledged_src_size(Some(size))?;
                fill(input, encoder)?.finish()?;
            }
            Format::Brotli => {
                let parameters = brotli::enc::BrotliEncoderParams { quality: level as i32, ..Default::default() };
                brotli::BrotliCompress(input, output, &parameters)?;
            }
            Format::ByMimeType | Format::Gzip | Format::Deflate => unreachable!("the caller deals with these"),
        }
        Ok(())
    }

    pub fn decoder<'a>(self, input: impl BufRead + 'a) -> io::Result<Box<dyn Read + 'a>> {
        /// A dictionary of 128 MB, which is also zstd's own limit, and the decoder's tables.
        const MAX_MEMORY_KB: u32 = 136 << 10;
        Ok(match self {
            Format::Gzip => Box::new(flate2::bufread::MultiGzDecoder::new(input)),
            Format::Deflate => Box::new(flate2::bufread::ZlibDecoder::new(input)),
            Format::Bzip2 => Box::new(bzip2::bufread::MultiBzDecoder::new(input)),
            Format::Xz => Box::new(XzReader::new_mem_limit(input, true, MAX_MEMORY_KB)),
            Format::Lzma => Box::new(LzmaReader::new_mem_limit(input, MAX_MEMORY_KB, None)?),
            Format::Snappy => Box::new(snappy::Decoder::new(input)?),
            Format::SnappyFramed => Box::new(snap::read::FrameDecoder::new(input)),
            Format::Lz4 => Box::new(Lz4Frames { decoder: FrameDecoder::new(Unfinished(input)), has_ended: false }),
            Format::Zstd => Box::new(zstd::Decoder::with_buffer(input)?),
            Format::Brotli => Box::new(brotli::Decompressor::new(input, 32 << 10)),
            Format::ByMimeType | Format::SnappyHadoop => return Err(io::Error::other("it can only be compressed")),
        })
    }
}

/// The library stops at the end of each frame.
struct Lz4Frames<R: BufRead> {
    decoder: FrameDecoder<Unfinished<R>>,
    has_ended: bool,
}

/// Input that must not end, since the library takes a frame that is cut between blocks for a whole one.
struct Unfinished<R>(R);

impl<R: BufRead> Read for Lz4Frames<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while !self.has_ended && !buffer.is_empty() {
            match self.decoder.read(buffer)? {
                0 => self.has_ended = self.decoder.get_mut().0.fill_buf()?.is_empty(),
                bytes => return Ok(bytes),
            }
        }
        Ok(0)
    }
}

impl<R: Read> Read for Unfinished<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self.0.read(buffer)? {
            0 if !buffer.is_empty() => Err(io::Error::other("it is cut short")),
            bytes => Ok(bytes),
        }
    }
}
