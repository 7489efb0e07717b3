//! Some rows of one column: its values, and the levels that say where each belongs.

use parquet::basic::Type as Physical;
use parquet::column::reader::ColumnReader;
use parquet::column::writer::ColumnWriter;
use parquet::data_type::{ByteArray, FixedLenByteArray, Int96};
use penstock_api::{Error, Result};

pub struct Column {
    pub values: Values,
    /// For each entry, how many of the optional and repeated fields on its path are there.
    pub definitions: Vec<i16>,
    /// For each entry, which of the repeated fields on its path it continues. Zero starts a row.
    pub repetitions: Vec<i16>,
    /// How many entries and values have been read.
    pub entry: usize,
    pub value: usize,
}

macro_rules! physical_types {
    ($($physical:ident => $variant:ident($value:ty), $reader:ident, $writer:ident;)*) => {
        pub enum Values {
            $($variant(Vec<$value>),)*
        }

        impl Column {
            pub fn new(physical: Physical) -> Column {
                let values = match physical {
                    $(Physical::$physical => Values::$variant(vec![]),)*
                };
                Column { values, definitions: vec![], repetitions: vec![], entry: 0, value: 0 }
            }

            pub fn clear(&mut self) {
                match &mut self.values {
                    $(Values::$variant(values) => values.clear(),)*
                }
                self.definitions.clear();
                self.repetitions.clear();
                (self.entry, self.value) = (0, 0);
            }

            /// Takes the next rows in place of those that it had.
            pub fn read(&mut self, reader: &mut ColumnReader, rows: usize) -> Result<()> {
                self.clear();
                let (definitions, repetitions) = (Some(&mut self.definitions), Some(&mut self.repetitions));
                let (found, _, entries) = match (reader, &mut self.values) {
                    $((ColumnReader::$reader(reader), Values::$variant(values)) => {
                        reader.read_records(rows, definitions, repetitions, values)?
                    })*
                    _ => return Err(Error::data("it is not of the type that the schema says")),
                };
                // The library leaves out levels that can only be zero.
                self.definitions.resize(entries, 0);
                self.repetitions.resize(entries, 0);
                if found == rows { Ok(()) } else { Err(Error::data("it has fewer rows than its row group")) }
            }

            pub fn write(&self, writer: &mut ColumnWriter) -> Result<()> {
                match (writer, &self.values) {
                    $((ColumnWriter::$writer(writer), Values::$variant(values)) => {
                        writer.write_batch(values, Some(&self.definitions), Some(&self.repetitions))?;
                    })*
                    _ => unreachable!("both were made from one schema"),
                }
                Ok(())
            }
        }
    };
}

physical_types! {
    BOOLEAN => Booleans(bool), BoolColumnReader, BoolColumnWriter;
    INT32 => Ints(i32), Int32ColumnReader, Int32ColumnWriter;
    INT64 => Longs(i64), Int64ColumnReader, Int64ColumnWriter;
    INT96 => Stamps(Int96), Int96ColumnReader, Int96ColumnWriter;
    FLOAT => Floats(f32), FloatColumnReader, FloatColumnWriter;
    DOUBLE => Doubles(f64), DoubleColumnReader, DoubleColumnWriter;
    BYTE_ARRAY => Bytes(ByteArray), ByteArrayColumnReader, ByteArrayColumnWriter;
    FIXED_LEN_BYTE_ARRAY => Fixed(FixedLenByteArray), FixedLenByteArrayColumnReader, FixedLenByteArrayColumnWriter;
}

impl Column {
    pub fn push_levels(&mut self, definition: i16, repetition: i16) {
        self.definitions.push(definition);
        self.repetitions.push(repetition);
    }
}
