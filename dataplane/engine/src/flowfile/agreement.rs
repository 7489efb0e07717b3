//! The attributes on which the FlowFiles of a merge all agree.

use crate::{FlowFile, Key};
use penstock_storage::attributes;

/// Packed. Siblings share most of theirs, so each FlowFile costs only one pass over those that are its own.
pub(crate) fn agreed_attributes(files: &[FlowFile]) -> String {
    let [first, others @ ..] = files else { return String::new() };
    let packed = attributes::compact(first.entries().chain([(Key::FILENAME, first.get(Key::FILENAME))]));
    let mut candidates: Vec<Candidate<'_>> = attributes::entries(&packed).map(Candidate::from).collect();
    // A bit for the tag of each candidate that is left spares the search for what differs, which is most of the rest.
    let (mut last_shared, mut tags) = (None, u64::MAX);
    for file in others {
        let stored = &file.record.attributes;
        let shared = stored.shared.as_deref().unwrap_or_default();
        if last_shared.replace(shared.as_ptr()) != Some(shared.as_ptr()) {
            for candidate in &mut candidates {
                candidate.shared_agrees = attributes::find(shared, candidate.key).map(|value| value == candidate.value);
            }
        }
        for own in [&stored.own, &file.edits] {
            for (key, value) in attributes::entries(own).filter(|(key, _)| tags >> key.tag() & 1 == 1) {
                let is_same =
                    |known: Key<'_>| known.tag() == key.tag() && (key.tag() != 0 || known.name() == key.name());
                if let Some(candidate) = candidates.iter_mut().find(|candidate| is_same(candidate.key)) {
                    candidate.own_agrees = Some(value == candidate.value);
                }
            }
        }
        tags = 0;
        candidates.retain_mut(|it| {
            let agrees = it.own_agrees.take().or(it.shared_agrees).unwrap_or_else(|| file.get(it.key) == it.value);
            tags |= u64::from(agrees) << it.key.tag();
            agrees
        });
    }
    let mut agreed = String::new();
    candidates.into_iter().for_each(|candidate| attributes::push(&mut agreed, candidate.key, candidate.value));
    agreed
}

/// Each verdict is `None` if that part of the FlowFile does not mention the key.
struct Candidate<'a> {
    key: Key<'a>,
    value: Option<&'a str>,
    shared_agrees: Option<bool>,
    own_agrees: Option<bool>,
}

impl<'a> From<(Key<'a>, Option<&'a str>)> for Candidate<'a> {
    fn from((key, value): (Key<'a>, Option<&'a str>)) -> Self {
        Candidate { key, value, shared_agrees: None, own_agrees: None }
    }
}
