//! What a site-to-site peer sends is decoded or refused, within the limits, and the same in pieces of any size.

#![no_main]

use penstock_site_to_site::Attributes;
use penstock_site_to_site::nifi::wire::{Inflater, MAX_CHUNK_BYTES, Response};
use penstock_site_to_site::package::{Decoder, Error, Event, Layout, Limits};
use penstock_site_to_site::quic::wire::{Expander, Frame, MAX_BODY_BYTES};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let [choice, bytes @ ..] = input else { return };
    match choice % 6 {
        0 => Frame::decode(bytes).into_iter().for_each(|frame| assert_eq!(Frame::decode(&frame.encode()), Ok(frame))),
        1 => assert!(Expander::default().expand(bytes).map_or(0, <[u8]>::len) <= MAX_BODY_BYTES),
        2 => {
            let mut inflater = Inflater::default();
            let used = inflater.decode(bytes).ok().flatten().map_or(0, |(_, used)| used);
            assert!(used <= bytes.len() && inflater.plain.len() <= MAX_CHUNK_BYTES);
        }
        3 => assert!(Response::decode(bytes).ok().flatten().is_none_or(|(_, used)| used <= bytes.len())),
        other => {
            let layout = if other == 4 { Layout::V3 } else { Layout::Packet };
            assert_eq!(unpack(layout, bytes, usize::from(choice / 6) + 1), unpack(layout, bytes, usize::MAX));
        }
    }
});

fn unpack(layout: Layout, bytes: &[u8], piece_bytes: usize) -> Result<Vec<(Attributes, Vec<u8>)>, Error> {
    let (mut decoder, mut flowfiles) = (Decoder::with_layout(layout, Limits::default()), vec![]);
    for mut piece in bytes.chunks(piece_bytes) {
        while let Some(event) = decoder.next(&mut piece)? {
            match event {
                Event::Start { attributes, .. } => flowfiles.push((attributes.clone(), vec![])),
                Event::Content(content) => flowfiles.last_mut().unwrap().1.extend_from_slice(content),
                Event::End => {}
            }
        }
    }
    decoder.finish().map(|()| flowfiles)
}
