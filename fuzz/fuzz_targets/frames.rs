//! A frame that is malformed under a checksum that holds never makes recovery panic.

#![no_main]

use penstock_fuzz::{SAMPLE, recover};
use std::ops::Range;
use std::sync::LazyLock;

fn checksum(seed: u32, frame: &[u8]) -> [u8; 4] {
    let mut hasher = crc32fast::Hasher::new_with_initial(seed);
    hasher.update(&frame[8..]);
    hasher.finalize().to_le_bytes()
}

/// Each frame's file, place and seed, found as `docs/disk-format.md` describes them.
static FRAMES: LazyLock<Vec<(usize, Range<usize>, u32)>> = LazyLock::new(|| {
    let frame_at = |file: usize, start: usize| {
        let bytes = &SAMPLE[file].1;
        let number = |at: usize| bytes.get(start + at..)?.first_chunk().copied().map(u32::from_le_bytes);
        let span = start..start + 32 + number(8)? as usize;
        let (frame, marker) = (bytes.get(span.clone())?, number(0)?);
        let seed = [marker, marker ^ 1].into_iter().find(|seed| checksum(*seed, frame) == frame[4..8])?;
        Some((file, span, seed))
    };
    let starts =
        (0..SAMPLE.len()).flat_map(|file| (4096..SAMPLE[file].1.len()).step_by(16).map(move |start| (file, start)));
    starts.filter_map(|(file, start)| frame_at(file, start)).collect()
});

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let mut files = SAMPLE.clone();
    for &[frame, low, high, value] in input.as_chunks().0.iter().take(8) {
        let (file, span, seed) = &FRAMES[usize::from(frame) % FRAMES.len()];
        let frame = &mut files[*file].1[span.clone()];
        frame[12 + usize::from(u16::from_le_bytes([low, high])) % (frame.len() - 12)] = value;
        let checksum = checksum(*seed, frame);
        frame[4..8].copy_from_slice(&checksum);
    }
    let _ = recover(files);
});
