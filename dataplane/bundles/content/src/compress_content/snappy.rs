//! The Snappy streams of snappy-java and Hadoop: raw blocks, each after its length.

use std::io::{self, BufRead, Cursor, Read, Write};

pub fn encode(input: &mut impl Read, output: &mut impl Write, is_hadoop: bool) -> io::Result<()> {
    const BLOCK_BYTES: u64 = 32 << 10;
    if !is_hadoop {
        output.write_all(HEADER)?;
    }
    let (mut encoder, mut block) = (snap::raw::Encoder::new(), vec![]);
    while input.take(BLOCK_BYTES).read_to_end(&mut block)? > 0 {
        let compressed = encoder.compress_vec(&block)?;
        if is_hadoop {
            output.write_all(&(block.len() as u32).to_be_bytes())?;
        }
        output.write_all(&(compressed.len() as u32).to_be_bytes())?;
        output.write_all(&compressed)?;
        block.clear();
    }
    Ok(())
}

/// As snappy-java does, it takes input with no header for one raw block.
pub struct Decoder<R> {
    input: R,
    block: Cursor<Vec<u8>>,
}

impl<R: BufRead> Decoder<R> {
    pub fn new(mut input: R) -> io::Result<Decoder<R>> {
        let mut start = vec![];
        input.by_ref().take(HEADER.len() as u64).read_to_end(&mut start)?;
        let mut block = vec![];
        if start.len() < HEADER.len() || start[..8] != HEADER[..8] {
            input.by_ref().take(MAX_BLOCK_BYTES as u64).read_to_end(&mut start)?;
            block = decompress(&start)?;
        }
        Ok(Decoder { input, block: Cursor::new(block) })
    }
}

impl<R: BufRead> Read for Decoder<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.block.fill_buf()?.is_empty() && !self.input.fill_buf()?.is_empty() {
            let mut length = [0; 4];
            self.input.read_exact(&mut length)?;
            if length == HEADER[..4] {
                self.input.read_exact(&mut [0; HEADER.len() - 4])?;
                continue;
            }
            let mut compressed = vec![0; checked(u32::from_be_bytes(length) as usize)?];
            self.input.read_exact(&mut compressed)?;
            self.block = Cursor::new(decompress(&compressed)?);
        }
        self.block.read(buffer)
    }
}

/// The magic, the version, and the oldest version that reads it.
const HEADER: &[u8; 16] = b"\x82SNAPPY\0\0\0\0\x01\0\0\0\x01";
const MAX_BLOCK_BYTES: usize = 64 << 20;

fn decompress(block: &[u8]) -> io::Result<Vec<u8>> {
    checked(snap::raw::decompress_len(block)?)?;
    Ok(snap::raw::Decoder::new().decompress_vec(block)?)
}

fn checked(block_bytes: usize) -> io::Result<usize> {
    if block_bytes > MAX_BLOCK_BYTES { Err(io::Error::other("a block is larger than 64 MB")) } else { Ok(block_bytes) }
}
