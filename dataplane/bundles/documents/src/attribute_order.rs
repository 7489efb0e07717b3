//! The order in which NiFi lists attributes, on which a reader of CSV with no header depends.

use penstock_api::FlowFile;

/// The attributes that NiFi itself defines.
pub const CORE: [&str; 8] =
    ["path", "absolute.path", "filename", "uuid", "priority", "mime.type", "discard.reason", "alternate.identifier"];

pub fn all_of(file: &FlowFile) -> Vec<(&str, &str)> {
    let mut all = Vec::from_iter(file.attributes());
    // Within a bucket Java has them by age, and these three are the oldest.
    all.sort_by_key(|(name, _)| !matches!(*name, "filename" | "path" | "uuid"));
    arrange(&mut all, |(name, _)| name);
    all
}

/// Sorts by the bucket of the smallest Java `HashMap` that holds them. Those that share a bucket keep their order.
pub fn arrange<T>(items: &mut [T], name: impl Fn(&T) -> &str) {
    let buckets = (items.len() * 4).div_ceil(3).next_power_of_two() as u32;
    items.sort_by_cached_key(|item| {
        let hash = name(item).encode_utf16().fold(0u32, |hash, unit| hash.wrapping_mul(31).wrapping_add(unit.into()));
        (hash ^ hash >> 16) % buckets
    });
}
