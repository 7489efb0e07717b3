//! A stream gives the same messages however it is cut up, and each is parsed or refused.

#![no_main]

use penstock_network::syslog::{Framer, Framing, parse, parse_rfc5424};

fn messages(stream: &[u8], framing: Framing, step: usize) -> Vec<(Vec<u8>, bool)> {
    let (mut framer, mut found) = (Framer::new(framing, b"\n", 100), vec![]);
    for (chunk, is_end) in stream.chunks(step).map(|chunk| (chunk, false)).chain([(&[][..], true)]) {
        framer.push(chunk);
        while let Some(frame) = framer.take(is_end) {
            found.push((frame.bytes.to_vec(), frame.is_whole));
        }
    }
    found
}

libfuzzer_sys::fuzz_target!(|stream: &[u8]| {
    for framing in [Framing::Detect, Framing::Delimiter, Framing::Counted] {
        let whole = messages(stream, framing, usize::MAX);
        assert_eq!(whole, messages(stream, framing, 1));
        for text in whole.iter().map(|message| String::from_utf8_lossy(&message.0)) {
            parse_rfc5424(&text);
            assert!(parse(&text).is_none_or(|message| message.severity() < 8 && text.contains(message.body)));
        }
    }
});
