//! Fuzzes every decoder with mutations of valid input. `PENSTOCK_SEEDS` is how many seeds to run.

use std::io::Write;

use fastrand::Rng;
use penstock_site_to_site::nifi::wire::{Inflater, MAX_CHUNK_BYTES, Response, code};
use penstock_site_to_site::package::{Decoder, Error, Event, Layout, Limits};
use penstock_site_to_site::quic::wire::{Expander, Fingerprint, Frame, MAX_BODY_BYTES, Partial};
use penstock_site_to_site::{Direction, NodeId};

fn fuzz(samples: &[Vec<u8>], mut check: impl FnMut(&[u8], &mut Rng)) {
    let seeds = std::env::var("PENSTOCK_SEEDS").map_or(2000, |seeds| seeds.parse().expect("PENSTOCK_SEEDS"));
    for seed in 0..seeds {
        let random = &mut Rng::with_seed(seed);
        let mut bytes = random.choice(samples).unwrap().clone();
        for _ in 0..5 {
            mutate(&mut bytes, samples, random);
            let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| check(&bytes, random)));
            assert!(outcome.is_ok(), "seed {seed}: {bytes:02x?}");
        }
    }
}

fn mutate(bytes: &mut Vec<u8>, samples: &[Vec<u8>], random: &mut Rng) {
    let at = random.usize(..=bytes.len());
    let end = (at + random.usize(1..=8)).min(bytes.len());
    match random.u8(..8) {
        0 => bytes.truncate(at),
        1 => drop(bytes.drain(at..end)),
        2 => drop(bytes.splice(at..at, random.choice(samples).unwrap().iter().copied())),
        3 => bytes[at..end].fill(random.choice([0, 0x7f, 0x80, 0xff]).unwrap()),
        4 => random.fill(&mut bytes[at..end]),
        _ => bytes[at..end].iter_mut().take(1).for_each(|byte| *byte ^= 1 << random.u8(..8)),
    }
}

#[test]
fn a_frame_that_decodes_encodes_to_the_same_frame() {
    let partial = Partial { sequence: 2, fingerprint: Fingerprint::EMPTY, whole_flowfiles: 3, offset: Some(4) };
    let frames = [
        Frame::Hello { oldest_version: 1, newest_version: 2, node: NodeId(3) },
        Frame::Siblings("hub-2:10443\nhub-3:10443"),
        Frame::Welcome { version: 1, node: NodeId(2), shard_ports: vec![3, 4] },
        Frame::Open { direction: Direction::Output, compress: true, bytes_per_second: 1, port: "név" },
        Frame::Resume { mark: 1, partial: Some(partial) },
        Frame::Begin { sequence: 1, resumed: true },
        Frame::Stored { sequence: 1, uuids: vec![2, 3] },
        Frame::Status { full: true, load: 1 },
    ];
    fuzz(&frames.map(|frame| frame.encode()), |bytes, _| {
        // With a true length, the damage gets as far as the fields.
        let mut mended = bytes.to_vec();
        if let Some(length) = mended.get_mut(1..5) {
            length.copy_from_slice(&(bytes.len() as u32 - 5).to_be_bytes());
        }
        for frame in [bytes, &mended].into_iter().flat_map(Frame::decode) {
            assert_eq!(Frame::decode(&frame.encode()), Ok(frame));
        }
    });
}

#[test]
fn flowfiles_decode_the_same_in_pieces_of_any_size() {
    let decode = |layout, bytes: &[u8], piece_bytes| -> Result<_, Error> {
        let (mut decoder, mut flowfiles) = (Decoder::with_layout(layout, Limits::default()), Vec::new());
        for mut piece in bytes.chunks(piece_bytes) {
            while let Some(event) = decoder.next(&mut piece)? {
                match event {
                    Event::Start { attributes, .. } => flowfiles.push((attributes.clone(), Vec::new())),
                    Event::Content(content) => flowfiles.last_mut().unwrap().1.extend_from_slice(content),
                    Event::End => {}
                }
            }
        }
        decoder.finish().map(|()| flowfiles)
    };
    for layout in [Layout::V3, Layout::Packet] {
        let sample = |content: &[u8]| {
            let mut bytes = Vec::new();
            layout.encode_header(&mut bytes, [("filename", "név"), ("", "")], content.len() as u64).unwrap();
            [&bytes, content].concat()
        };
        fuzz(&[sample(b""), sample(b"some content")], |bytes, random| {
            assert_eq!(decode(layout, bytes, random.usize(1..9)), decode(layout, bytes, usize::MAX));
        });
    }
}

#[test]
fn compressed_data_expands_within_its_limit() {
    let plain = b"again and again and again and again".repeat(20);
    let mut expander = Expander::default();
    fuzz(&[zstd::bulk::compress(&plain, 1).unwrap()], |bytes, _| {
        assert!(expander.expand(bytes).map_or(0, <[u8]>::len) <= MAX_BODY_BYTES);
    });

    let mut zlib = flate2::write::ZlibEncoder::new(Vec::new(), flate2::Compression::fast());
    zlib.write_all(&plain).unwrap();
    let (packed, mut inflater) = (zlib.finish().unwrap(), Inflater::default());
    let lengths = [plain.len(), packed.len()].map(|length| (length as u32).to_be_bytes());
    fuzz(&[[b"SYNC", lengths.as_flattened(), &packed, &[0]].concat()], |bytes, _| {
        if let Ok(Some((_, used))) = inflater.decode(bytes) {
            assert!(used <= bytes.len() && inflater.plain == plain);
        }
        assert!(inflater.plain.len() <= MAX_CHUNK_BYTES);
    });
}

#[test]
fn a_response_needs_exactly_the_bytes_that_it_takes() {
    let sample = |code| {
        let mut bytes = Vec::new();
        Response::new(code, "why").encode(&mut bytes);
        bytes
    };
    fuzz(&[code::FINISH, code::CONFIRM, code::ABORT].map(sample), |bytes, _| {
        if let Ok(Some((response, used))) = Response::decode(bytes) {
            assert_eq!(Response::decode(&bytes[..used]), Ok(Some((response, used))));
            assert_eq!(Response::decode(&bytes[..used - 1]), Ok(None));
        }
    });
}
