//! A file's footer, which has its schema and the places of its columns.

use parquet::file::metadata::{ParquetMetaData, ParquetMetaDataReader};
use penstock_api::{Content, Context, Error, Result};
use penstock_record::avro::Input;
use penstock_record::{MAX_DEPTH, MAX_FIELDS, MAX_RECORD_BYTES};

pub async fn read(content: &Content, cx: &Context) -> Result<ParquetMetaData> {
    let end = content.size().saturating_sub(8);
    let tail = content.slice(end..content.size()).bytes().await?;
    let length = match tail.split_first_chunk() {
        Some((length, b"PAR1")) => u64::from(u32::from_le_bytes(*length)),
        Some((_, b"PARE")) => return Err(Error::data("the Parquet is encrypted")),
        _ => return Err(Error::data("the content is not Parquet, or is cut short: it does not end with `PAR1`")),
    };
    if length > end.min(MAX_RECORD_BYTES as u64) {
        return Err(Error::data(format_args!(
            "the Parquet's footer is damaged, or over {} MB",
            MAX_RECORD_BYTES >> 20
        )));
    }
    let footer = content.slice(end - length..end).bytes().await?.to_vec();
    crate::remote::guarded(cx, move || {
        Nesting::default().pass(STRUCT, &mut vec![], &mut Input::new(&footer))?;
        Ok(ParquetMetaDataReader::decode_metadata(&footer)?)
    })
    .await
}

/// Measures the schema in Thrift's compact encoding first, since the library's parser recurses without a limit.
#[derive(Default)]
struct Nesting {
    /// How many children each open group still expects.
    open: Vec<i64>,
    children: i64,
    elements: usize,
}

const STRUCT: u8 = 12;

impl Nesting {
    /// `path` has the ids of the fields that lead to the value, and a zero for each list.
    fn pass(&mut self, kind: u8, path: &mut Vec<i64>, input: &mut Input) -> Result<()> {
        let damaged = || Error::data("the Parquet's footer is damaged");
        let byte = |input: &mut Input| input.take(1).map(|bytes| bytes[0]).map_err(|_| damaged());
        let signed = |input: &mut Input| input.long().map_err(|_| damaged());
        let size = |input: &mut Input| signed(input).map(|number| ((number << 1) ^ (number >> 63)) as usize);
        match kind {
            _ if path.len() > 16 => return Err(damaged()),
            1..=3 => _ = byte(input)?,
            4..=6 if path[..] == [2, 0, 5] => self.children = signed(input)?,
            4..=6 => _ = signed(input)?,
            7 | 8 => {
                let length = if kind == 7 { 8 } else { size(input)? };
                input.take(length).map_err(|_| damaged())?;
            }
            9 => {
                let head = byte(input)?;
                path.push(0);
                for _ in 0..if head >> 4 == 15 { size(input)? } else { usize::from(head >> 4) } {
                    self.pass(head & 15, path, input)?;
                }
                path.pop();
            }
            STRUCT => {
                let mut id = 0i64;
                while let head @ 1.. = byte(input)? {
                    id = if head >> 4 == 0 { signed(input)? } else { id.saturating_add((head >> 4).into()) };
                    // A field's head holds a boolean itself.
                    if !matches!(head & 15, 1 | 2) {
                        path.push(id);
                        self.pass(head & 15, path, input)?;
                        path.pop();
                    }
                }
                if path[..] == [2, 0] {
                    self.end_element()?;
                }
            }
            _ => return Err(damaged()),
        }
        Ok(())
    }

    fn end_element(&mut self) -> Result<()> {
        self.elements += 1;
        self.open.last_mut().into_iter().for_each(|expected| *expected -= 1);
        self.open.push(std::mem::take(&mut self.children));
        if self.open.len() > MAX_DEPTH || self.elements > MAX_FIELDS {
            return Err(Error::data(format_args!(
                "the Parquet's schema nests more than {MAX_DEPTH} deep, or has more than {MAX_FIELDS} fields"
            )));
        }
        while self.open.pop_if(|expected| *expected <= 0).is_some() {}
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_schema_that_nests_too_deep_is_refused_before_it_is_parsed() {
        let outcome = |depth: u8| {
            let group = b"\x35\x00\x18\x01a\x15\x02\x00".repeat(depth.into());
            let footer = [b"\x15\x02\x19\xfc", &[depth | 0x80, depth >> 7][..], &group, b"\x00"].concat();
            Nesting::default().pass(STRUCT, &mut vec![], &mut Input::new(&footer)).map_err(|error| error.to_string())
        };
        assert_eq!(outcome(127), Ok(()));
        assert!(outcome(128).unwrap_err().contains("127 deep"));
    }
}
