//! Writes a ZIP archive in one pass.
//!
//! Sizes follow each entry's data, which Java reads only if the entry is deflated. So level 0 is deflate too, which
//! the `zip` crate cannot write.

use crate::deflater::Deflater;
use crate::level::Level;
use penstock_api::expression::java_time::{Instant, Zone};
use penstock_api::{Context, FlowFile, Result, Writer};
use std::collections::HashSet;

/// Gives the places of the FlowFiles that it left out, and why.
pub async fn write(
    files: &[FlowFile],
    name_of: impl Fn(&FlowFile) -> String,
    level: Level,
    writer: &mut Writer,
    cx: &Context,
) -> Result<Vec<(usize, &'static str)>> {
    let (mut deflater, mut names, mut left_out) = (Deflater::new(level.0, false), HashSet::new(), vec![]);
    let (mut directory, modified) = (Record::default(), dos_time(cx.wall_ms())?);
    for (place, file) in files.iter().enumerate() {
        let name = name_of(file);
        if name.len() > usize::from(u16::MAX) || !names.insert(name.clone()) {
            left_out.push((place, "its name is too long, or is that of an earlier entry"));
            continue;
        }
        // Deflate adds far less than a quarter, so an entry below this stays under 4 GB.
        let is_large = file.size() >= 3 << 30;
        let (offset, mut local) = (writer.size(), Record::default());
        let unknown = if is_large { WIDE } else { 0 };
        local.put(&[(4, 0x0403_4b50)]).describe(is_large, modified, [0, unknown, unknown], &name);
        local.name_and_wide_fields(&name, &[], if is_large { &[0, 0] } else { &[] });
        writer.write(&local.0).await?;

        let start = writer.size();
        let crc = deflater.write(file.content(), writer, cx).await?.into();
        let (stored, width) = (writer.size() - start, if is_large { 8 } else { 4 });
        writer
            .write(&Record::default().put(&[(4, 0x0807_4b50), (4, crc), (width, stored), (width, file.size())]).0)
            .await?;

        let is_wide = is_large || offset >= WIDE;
        let narrow = |number| if is_wide { WIDE } else { number };
        directory.put(&[(4, 0x0201_4b50), (2, 45)]);
        directory.describe(is_wide, modified, [crc, narrow(stored), narrow(file.size())], &name);
        let (place_fields, wide) =
            ([(2, 0), (2, 0), (2, 0), (4, 0), (4, narrow(offset))], [file.size(), stored, offset]);
        directory.name_and_wide_fields(&name, &place_fields, if is_wide { &wide } else { &[] });
    }
    let (count, size, offset) = (names.len() as u64, directory.0.len() as u64, writer.size());
    if count >= 0xffff || offset + size >= WIDE {
        directory.put(&[
            (4, 0x0606_4b50),
            (8, 44),
            (2, 45),
            (2, 45),
            (8, 0),
            (8, count),
            (8, count),
            (8, size),
            (8, offset),
        ]);
        directory.put(&[(4, 0x0706_4b50), (4, 0), (8, offset + size), (4, 1)]);
    }
    let count = count.min(0xffff);
    directory.put(&[
        (4, 0x0605_4b50),
        (4, 0),
        (2, count),
        (2, count),
        (4, size.min(WIDE)),
        (4, offset.min(WIDE)),
        (2, 0),
    ]);
    writer.write(&directory.0).await?;
    Ok(left_out)
}

/// In a field of four bytes, it says that the number is in a ZIP64 field.
const WIDE: u64 = 0xffff_ffff;

#[derive(Default)]
struct Record(Vec<u8>);

impl Record {
    /// Appends numbers, each after its width in bytes.
    fn put(&mut self, fields: &[(usize, u64)]) -> &mut Record {
        fields.iter().for_each(|(width, number)| self.0.extend_from_slice(&number.to_le_bytes()[..*width]));
        self
    }

    /// The fields that an entry's own header and the directory share.
    fn describe(&mut self, is_wide: bool, modified: u64, [crc, stored, size]: [u64; 3], name: &str) {
        const SIZES_FOLLOW_AND_UTF_8: u64 = 0x0808;
        const DEFLATE: u64 = 8;
        self.put(&[(2, if is_wide { 45 } else { 20 }), (2, SIZES_FOLLOW_AND_UTF_8), (2, DEFLATE), (4, modified)]);
        self.put(&[(4, crc), (4, stored), (4, size), (2, name.len() as u64)]);
    }

    fn name_and_wide_fields(&mut self, name: &str, before_name: &[(usize, u64)], wide: &[u64]) {
        let wide_bytes = 8 * wide.len() as u64;
        self.put(&[(2, if wide.is_empty() { 0 } else { 4 + wide_bytes })]).put(before_name);
        self.0.extend_from_slice(name.as_bytes());
        if !wide.is_empty() {
            self.put(&[(2, 1), (2, wide_bytes)]).0.extend(wide.iter().flat_map(|number| number.to_le_bytes()));
        }
    }
}

fn dos_time(wall_ms: i64) -> Result<u64> {
    let (time, _) = Instant::from_millis(wall_ms).local(&Zone::system())?;
    let date = ((time.year() - 1980).clamp(0, 127) as u64) << 9 | (time.month() as u64) << 5 | time.day() as u64;
    Ok(date << 16 | (time.hour() as u64) << 11 | (time.minute() as u64) << 5 | (time.second() as u64 / 2))
}
