//! The attributes that let MergeContent put a FlowFile's children together again.

use crate::{Attribute, Context, FlowFile};

/// Gives a FlowFile and all of its children a new identifier and the number of children.
pub fn label(file: &mut FlowFile, cx: &Context, [identifier, count]: [Attribute; 2], children: u64) {
    let mut buffer = uuid::Uuid::encode_buffer();
    let id = &*random_uuid(cx).encode_lower(&mut buffer);
    let children = children.to_string();
    file.set_on_children(identifier, id).set_on_children(count, &children).set(identifier, id).set(count, &children);
}

/// A new value for `fragment.identifier`.
pub fn identifier(cx: &Context) -> String {
    random_uuid(cx).to_string()
}

fn random_uuid(cx: &Context) -> uuid::fmt::Hyphenated {
    let bits = u128::from(cx.random()) << 64 | u128::from(cx.random());
    uuid::Builder::from_random_bytes(bits.to_be_bytes()).into_uuid().hyphenated()
}

/// Empty if it was removed.
pub fn filename(file: &FlowFile) -> &str {
    file.get(Attribute::FILENAME).unwrap_or_default()
}
