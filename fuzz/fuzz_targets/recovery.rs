//! Files that are overwritten, cut short or gone never make recovery panic or give bad bytes.

#![no_main]

use penstock_fuzz::{SAMPLE, content_of, recover};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let mut files = SAMPLE.clone();
    for &[action, file, block, low, high, value] in input.as_chunks().0.iter().take(8) {
        let index = usize::from(file) % files.len();
        let bytes = &mut files[index].1;
        let offset =
            (usize::from(block) * 4096 + usize::from(u16::from_le_bytes([low, high]) % 4096)) % bytes.len().max(1);
        match action % 16 {
            0 => drop(files.remove(index)),
            1 => bytes.truncate(offset),
            2 => bytes.iter_mut().skip(offset).take(512).for_each(|byte| *byte = value),
            _ => bytes.iter_mut().skip(offset).take(1).for_each(|byte| *byte ^= value),
        }
    }
    for (number, content) in recover(files).unwrap_or_default() {
        assert!(content == content_of(number.unwrap().parse().unwrap()));
    }
});
