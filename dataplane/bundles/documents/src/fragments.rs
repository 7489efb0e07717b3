//! The attributes that let MergeContent put a FlowFile's children together again.

use penstock_api::{Attribute, Context, FlowFile};

/// Gives a FlowFile and its children a new identifier and the number of children, and the children its filename.
pub fn label(file: &mut FlowFile, cx: &Context, [identifier, count, filename]: [Attribute; 3], children: usize) {
    let id = uuid(u128::from(cx.random()) << 64 | u128::from(cx.random()));
    let (children, name) = (children.to_string(), file.get(Attribute::FILENAME).unwrap_or_default().to_owned());
    file.set_on_children(identifier, &id).set_on_children(count, &children).set_on_children(filename, name);
    file.set(identifier, id).set(count, children);
}

pub fn uuid(random: u128) -> String {
    uuid::Builder::from_random_bytes(random.to_be_bytes()).into_uuid().to_string()
}
