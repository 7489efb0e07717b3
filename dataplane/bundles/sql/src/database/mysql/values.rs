//! Values as MySQL's binary protocol has them.

use crate::database::{Column, Kind, Row};
use crate::sql::{plain_text, trim_fraction};
use jiff::civil::{Date, Time};
use mysql_async::Value as Cell;
use mysql_async::consts::{ColumnFlags, ColumnType::*};
use penstock_api::Result;
use penstock_api::expression::java_time::Zone;
use penstock_record::Value;

/// What the URL says about types.
#[derive(Clone)]
pub struct Conventions {
    pub zone: Zone,
    /// Whether `tinyint(1)` is a boolean.
    pub has_booleans: bool,
    pub is_zero_date_null: bool,
}

impl Conventions {
    pub fn column(&self, column: &mysql_async::Column) -> Column {
        const BINARY: u16 = 63;
        let (is_unsigned, length) = (column.flags().contains(ColumnFlags::UNSIGNED_FLAG), column.column_length());
        let kind = match column.column_type() {
            MYSQL_TYPE_TINY if length == 1 && self.has_booleans && !is_unsigned => Kind::Boolean,
            MYSQL_TYPE_BIT if length == 1 => Kind::Boolean,
            MYSQL_TYPE_LONG if is_unsigned => Kind::Long,
            MYSQL_TYPE_TINY | MYSQL_TYPE_SHORT | MYSQL_TYPE_INT24 | MYSQL_TYPE_LONG | MYSQL_TYPE_YEAR => Kind::Int,
            MYSQL_TYPE_LONGLONG if is_unsigned => Kind::Unsigned,
            MYSQL_TYPE_LONGLONG => Kind::Long,
            MYSQL_TYPE_FLOAT => Kind::Float,
            MYSQL_TYPE_DOUBLE => Kind::Double,
            MYSQL_TYPE_DECIMAL | MYSQL_TYPE_NEWDECIMAL => {
                // The length counts the sign and the point.
                let scale = u32::from(column.decimals());
                Kind::Decimal(Some((length.saturating_sub(u32::from(!is_unsigned) + scale.min(1)), scale)))
            }
            MYSQL_TYPE_DATE => Kind::Date,
            MYSQL_TYPE_TIME => Kind::Time,
            MYSQL_TYPE_DATETIME | MYSQL_TYPE_TIMESTAMP => Kind::Timestamp,
            MYSQL_TYPE_JSON | MYSQL_TYPE_NULL => Kind::Text,
            _ if column.character_set() == BINARY => Kind::Bytes,
            _ => Kind::Text,
        };
        let table = Some(column.org_table_str().into_owned()).filter(|name| !name.is_empty());
        Column { name: column.name_str().into(), kind, table }
    }

    pub fn row(&self, row: mysql_async::Row, columns: &[Column]) -> Row {
        row.unwrap().into_iter().zip(columns).map(|(cell, column)| self.value(cell, &column.kind)).collect()
    }

    pub fn parameters(&self, values: Vec<Value>) -> Result<Vec<Cell>> {
        let cell = |value| {
            Ok(match value {
                Value::Missing | Value::Null => Cell::NULL,
                Value::Boolean(truth) => Cell::Int(truth.into()),
                Value::Int(number) => Cell::Int(number.into()),
                Value::Long(number) => Cell::Int(number),
                Value::Decimal(digits) if let Ok(number) = digits.parse() => Cell::UInt(number),
                Value::Float(real) => Cell::Float(real),
                Value::Double(real) => Cell::Double(real),
                Value::Text(text) | Value::Decimal(text) => Cell::Bytes(text.into()),
                Value::Bytes(bytes) => Cell::Bytes(bytes),
                Value::Timestamp(instant) => Cell::Bytes(crate::sql::local_text(instant.local(&self.zone)?.0).into()),
                other => Cell::Bytes(plain_text(&other).into_owned().into()),
            })
        };
        values.into_iter().map(cell).collect()
    }

    fn value(&self, cell: Cell, kind: &Kind) -> Value {
        match (cell, kind) {
            (Cell::NULL, _) => Value::Null,
            (Cell::Int(number), Kind::Boolean) => Value::Boolean(number != 0),
            (Cell::Int(number), Kind::Int) => Value::Int(number as i32),
            (Cell::Int(number), Kind::Unsigned) => Value::Decimal(number.to_string()),
            (Cell::Int(number), _) => Value::Long(number),
            (Cell::UInt(number), _) => Value::Decimal(number.to_string()),
            (Cell::Float(real), _) => Value::Float(real),
            (Cell::Double(real), _) => Value::Double(real),
            (Cell::Bytes(bytes), Kind::Boolean) => Value::Boolean(!matches!(bytes[..], [0 | b'0'])),
            (Cell::Bytes(bytes), Kind::Bytes) => Value::Bytes(bytes),
            (Cell::Bytes(bytes), Kind::Decimal(_)) => Value::Decimal(String::from_utf8_lossy(&bytes).into()),
            (Cell::Bytes(bytes), _) => {
                Value::Text(String::from_utf8(bytes).unwrap_or_else(|it| String::from_utf8_lossy(it.as_bytes()).into()))
            }
            (Cell::Date(0, 0, 0, ..), _) if self.is_zero_date_null => Value::Null,
            (Cell::Date(year, month, day, ..), Kind::Date) => Date::new(year as i16, month as i8, day as i8)
                .map_or_else(|_| Value::Text(format!("{year:04}-{month:02}-{day:02}")), Value::Date),
            (Cell::Date(year, month, day, hour, minute, second, micros), _) => Value::Text(trim_fraction(format!(
                "{year:04}-{month:02}-{day:02} {hour:02}:{minute:02}:{second:02}.{micros:06}"
            ))),
            (Cell::Time(false, 0, hour, minute, second, micros), _)
                if let Ok(time) = Time::new(hour as i8, minute as i8, second as i8, micros as i32 * 1000) =>
            {
                Value::Time(time)
            }
            (Cell::Time(is_negative, days, hour, minute, second, micros), _) => {
                let (sign, hours) = (if is_negative { "-" } else { "" }, days * 24 + u32::from(hour));
                Value::Text(trim_fraction(format!("{sign}{hours:02}:{minute:02}:{second:02}.{micros:06}")))
            }
        }
    }
}
