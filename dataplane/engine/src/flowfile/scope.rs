//! A FlowFile as Expression Language sees it.

use crate::{FlowFile, Key};
use penstock_expression::{Found, Name, Scope};

/// Prepares a name for lookup. An expression that is evaluated against FlowFiles must be compiled with it.
pub fn expression_tag(name: &str) -> u32 {
    let property = PROPERTIES.iter().position(|property| property.0 == name);
    property.map_or(Key::new(name).tag().into(), |index| FIRST_PROPERTY + index as u32)
}

impl Scope for FlowFile {
    #[inline]
    fn get(&self, name: &Name) -> Option<Found<'_>> {
        match name.tag().checked_sub(FIRST_PROPERTY) {
            Some(index) => PROPERTIES.get(index as usize).map(|property| Found::Number(property.1(self))),
            None => FlowFile::get(self, Key::with_tag(name.text(), name.tag() as u8)).map(Found::Text),
        }
    }

    fn each(&self, visit: &mut dyn FnMut(&str, &str)) {
        self.attributes().into_iter().for_each(|(name, value)| visit(name, value));
    }
}

const FIRST_PROPERTY: u32 = 256;

type Property = (&'static str, fn(&FlowFile) -> i64);

const PROPERTIES: [Property; 6] = [
    ("fileSize", |file| file.size() as i64),
    ("entryDate", FlowFile::entered_wall_ms),
    ("lineageStartDate", FlowFile::lineage_wall_ms),
    ("lastQueueDate", FlowFile::queued_wall_ms),
    ("queueDateIndex", |file| file.record.position as i64),
    ("flowFileId", |file| file.id() as i64),
];
