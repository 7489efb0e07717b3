//! The columns of results, with types that are the same for every database.

use std::sync::Arc;

#[derive(Clone)]
pub struct Column {
    pub name: String,
    pub kind: Kind,
    /// The table that it comes from, if that is known. Only that of a result's first column is used.
    pub table: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    Boolean,
    Int,
    Long,
    /// Too large for a long.
    Unsigned,
    Float,
    Double,
    /// The precision and the scale, if they are declared.
    Decimal(Option<(u32, u32)>),
    Text,
    Bytes,
    Date,
    Time,
    /// A date and a time with no zone. In a result it is text, since the host's zone may skip that hour.
    Timestamp,
    Instant,
    Array(Arc<Kind>),
    /// JSON, a UUID, or anything else that travels as text and that the server parses.
    Other,
}

impl Kind {
    /// Its number in `java.sql.Types`.
    pub fn jdbc(&self) -> i32 {
        match self {
            Kind::Boolean => -7,
            Kind::Int => 4,
            Kind::Long => -5,
            Kind::Float => 7,
            Kind::Double => 8,
            Kind::Decimal(_) | Kind::Unsigned => 2,
            Kind::Text => 12,
            Kind::Bytes => -2,
            Kind::Date => 91,
            Kind::Time => 92,
            Kind::Timestamp | Kind::Instant => 93,
            Kind::Array(_) => 2003,
            Kind::Other => 1111,
        }
    }

    pub fn from_jdbc(number: i32) -> Kind {
        match number {
            -7 | 16 => Kind::Boolean,
            -6 | 4 | 5 => Kind::Int,
            -5 => Kind::Long,
            7 => Kind::Float,
            6 | 8 => Kind::Double,
            2 | 3 => Kind::Decimal(None),
            1 | 12 | -1 | -9 | -15 | -16 | 2005 | 2011 => Kind::Text,
            -4..=-2 | 2004 => Kind::Bytes,
            91 => Kind::Date,
            92 => Kind::Time,
            93 | 2014 => Kind::Timestamp,
            _ => Kind::Other,
        }
    }

    pub fn is_number(&self) -> bool {
        matches!(self, Kind::Int | Kind::Long | Kind::Unsigned | Kind::Float | Kind::Double | Kind::Decimal(_))
    }

    /// By the name that PostgreSQL has for a type inside. That of an array starts with `_`.
    pub fn of_postgres(name: &str) -> Kind {
        match name {
            "bool" => Kind::Boolean,
            "int2" | "int4" => Kind::Int,
            "int8" | "oid" => Kind::Long,
            "float4" => Kind::Float,
            "float8" => Kind::Double,
            "numeric" => Kind::Decimal(None),
            "text" | "varchar" | "bpchar" | "name" => Kind::Text,
            "bytea" => Kind::Bytes,
            "date" => Kind::Date,
            "time" => Kind::Time,
            "timestamp" => Kind::Timestamp,
            "timestamptz" => Kind::Instant,
            _ => name.strip_prefix('_').map_or(Kind::Other, |item| Kind::Array(Kind::of_postgres(item).into())),
        }
    }

    /// By a declaration of MySQL's, such as `int(10) unsigned`.
    pub fn of_mysql(declared: &str) -> Kind {
        let is_unsigned = declared.contains("unsigned");
        match declared.split(['(', ' ']).next().unwrap_or_default() {
            _ if matches!(declared, "tinyint(1)" | "bit(1)") => Kind::Boolean,
            "bigint" if is_unsigned => Kind::Unsigned,
            "int" if is_unsigned => Kind::Long,
            "tinyint" | "smallint" | "mediumint" | "int" | "year" => Kind::Int,
            "bigint" => Kind::Long,
            "float" => Kind::Float,
            "double" => Kind::Double,
            "decimal" => Kind::Decimal(None),
            "date" => Kind::Date,
            "time" => Kind::Time,
            "datetime" | "timestamp" => Kind::Timestamp,
            name if name.ends_with("blob") || name.ends_with("binary") => Kind::Bytes,
            "bit" => Kind::Other,
            _ => Kind::Text,
        }
    }

    /// By a declaration of SQLite's, which may be anything.
    pub fn of_sqlite(declared: &str) -> Kind {
        let declared = declared.to_ascii_uppercase();
        let has = |words: &[&str]| words.iter().any(|word| declared.contains(word));
        let size = || {
            let size = declared.split_once('(')?.1.trim_end_matches(')');
            let (precision, scale) = size.split_once(',').unwrap_or((size, "0"));
            Some((precision.trim().parse().ok()?, scale.trim().parse().ok()?))
        };
        match () {
            () if has(&["INT"]) => Kind::Long,
            () if has(&["CHAR", "CLOB", "TEXT"]) => Kind::Text,
            () if has(&["BLOB", "BINARY"]) => Kind::Bytes,
            () if has(&["REAL", "FLOA", "DOUB"]) => Kind::Double,
            () if has(&["BOOL"]) => Kind::Boolean,
            () if has(&["DECIMAL", "NUMERIC"]) => Kind::Decimal(size()),
            () if has(&["DATETIME", "TIMESTAMP"]) => Kind::Timestamp,
            () if has(&["DATE"]) => Kind::Date,
            () if has(&["TIME"]) => Kind::Time,
            () => Kind::Other,
        }
    }
}
