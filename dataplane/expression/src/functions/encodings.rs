//! Base64 and URL encoding.

use super::{Function, on_text};
use crate::error::excerpt;
use crate::value::Value;
use base64::Engine;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};

pub(super) const FUNCTIONS: &[Function] = &[
    on_text("base64Encode", &[], |call, env| {
        call.map_text(env, Value::Null, |text| Value::built(BASE64.encode(&*text)))
    }),
    on_text("base64Decode", &[], |call, env| {
        call.map_text(env, Value::Null, |text| match BASE64.decode(&*text) {
            Ok(bytes) => Value::built(String::from_utf8_lossy(&bytes).into_owned()),
            Err(error) => Err(call.error(format_args!("{} is not Base64: {error}", excerpt(&text)))),
        })
    }),
    on_text("urlEncode", &[], |call, env| {
        call.map_text(env, Value::Null, |text| Value::built(form_urlencoded::byte_serialize(text.as_bytes()).collect()))
    }),
    on_text("urlDecode", &[], |call, env| {
        call.map_text(env, Value::Null, |text| {
            if !text.split('%').skip(1).all(starts_with_hex_pair) {
                return Err(call.error(format_args!("{} has a % without two hex digits", excerpt(&text))));
            }
            Value::built(percent_encoding::percent_decode_str(&text.replace('+', " ")).decode_utf8_lossy().into_owned())
        })
    }),
];

fn starts_with_hex_pair(text: &str) -> bool {
    text.as_bytes().get(..2).is_some_and(|pair| pair.iter().all(u8::is_ascii_hexdigit))
}

/// Java's decoder needs no padding and ignores spare bits.
const BASE64: GeneralPurpose = GeneralPurpose::new(
    &base64::alphabet::STANDARD,
    GeneralPurposeConfig::new()
        .with_decode_padding_mode(DecodePaddingMode::Indifferent)
        .with_decode_allow_trailing_bits(true),
);
