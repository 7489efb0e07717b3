//! The Compression Level property.

use penstock_api::{FromText, ValueKind};

#[derive(Clone, Copy)]
pub struct Level(pub u32);

impl FromText for Level {
    const KIND: ValueKind = ValueKind::Integer;

    fn from_text(text: &str) -> Result<Level, String> {
        let level = text.trim().parse().ok().filter(|level| *level <= 9);
        level.map(Level).ok_or_else(|| format!("`{text}` is not a level from 0 to 9"))
    }
}
