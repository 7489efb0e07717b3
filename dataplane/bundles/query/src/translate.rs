//! Rewrites the parts of Calcite's SQL that SQLite spells differently, or would silently take in another sense.

use penstock_api::{Error, Result};
use penstock_record::Type;

pub struct Query {
    pub sql: String,
    /// What the text shows of each item of the outermost `SELECT`. It is empty if one of them is `*`.
    pub items: Vec<Item>,
}

#[derive(Default)]
pub struct Item {
    /// Whether it is an expression with no name, which Calcite calls `EXPR$` and its place.
    pub is_unnamed: bool,
    pub kind: Option<Type>,
}

/// A token, or what is between two parentheses.
enum Part<'t> {
    Token(&'t str),
    Group(Vec<Part<'t>>),
}

const COMPARISONS: [&str; 7] = ["=", "<", ">", "<=", ">=", "<>", "!="];
/// Keywords to SQLite, and plain names to Calcite.
const NAMES: [&str; 10] = [
    "ADD",
    "AUTOINCREMENT",
    "DEFERRABLE",
    "INDEX",
    "ISNULL",
    "NOTHING",
    "NOTNULL",
    "RAISE",
    "RETURNING",
    "TRANSACTION",
];

pub fn translate(text: &str) -> Result<Query> {
    const MAX_DEPTH: usize = 64;
    let (mut open, mut parts, mut rest) = (vec![], vec![], text);
    while let Some(token) = next_token(&mut rest)? {
        match token {
            "(" if open.len() == MAX_DEPTH => {
                return Err(Error::data(format_args!("it nests more than {MAX_DEPTH} deep")));
            }
            "(" => open.push(std::mem::take(&mut parts)),
            ")" => {
                let outer = open.pop().ok_or_else(|| Error::data("a `)` closes nothing"))?;
                let group = Part::Group(std::mem::replace(&mut parts, outer));
                parts.push(group);
            }
            ";" if rest.trim().is_empty() => {}
            _ => parts.push(Part::Token(token)),
        }
    }
    if !open.is_empty() {
        return Err(Error::data("a `(` is not closed"));
    }
    Ok(Query { sql: write(&parts), items: items(&parts) })
}

/// The type that a `CAST` names.
pub fn cast_type(name: &str) -> Option<Type> {
    Some(match &*name.to_ascii_uppercase() {
        "BOOLEAN" => Type::Boolean,
        "TINYINT" | "SMALLINT" | "INT" | "INTEGER" => Type::Int,
        "BIGINT" => Type::Long,
        "REAL" | "FLOAT" | "DOUBLE" | "DECIMAL" | "NUMERIC" => Type::Double,
        "CHAR" | "CHARACTER" | "VARCHAR" => Type::String,
        "DATE" => Type::Date,
        "TIME" => Type::Time,
        "TIMESTAMP" => Type::Timestamp,
        _ => return None,
    })
}

fn next_token<'t>(rest: &mut &'t str) -> Result<Option<&'t str>> {
    loop {
        let text = rest.trim_start();
        let until = |end: &str| text[2..].find(end).map_or(text.len(), |at| at + 2 + end.len());
        let is_word = |c: char| c.is_alphanumeric() || matches!(c, '_' | '$');
        let length = match text.as_bytes() {
            [] => return Ok(None),
            [b'-', b'-', ..] | [b'/', b'*', ..] => {
                *rest = &text[until(if text.starts_with('-') { "\n" } else { "*/" })..];
                continue;
            }
            [quote @ (b'\'' | b'"' | b'`'), ..] => {
                let (quote, mut at) = (char::from(*quote), 0);
                while text[at..].starts_with(quote) {
                    at += 2 + text[at + 1..].find(quote).ok_or_else(|| Error::data("a quote is not closed"))?;
                }
                at
            }
            [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => {
                let is_sign = |at: usize, c| matches!(c, '+' | '-') && text[..at].ends_with(['e', 'E']);
                let end = text.char_indices().find(|(at, c)| !(is_word(*c) || *c == '.' || is_sign(*at, *c)));
                end.map_or(text.len(), |end| end.0)
            }
            [b'<' | b'>' | b'!', b'=', ..] | [b'<', b'>', ..] | [b'|', b'|', ..] => 2,
            _ if text.starts_with(is_word) => text.find(|c| !is_word(c)).unwrap_or(text.len()),
            _ => text.chars().next().map_or(0, char::len_utf8),
        };
        *rest = &text[length..];
        return Ok(Some(&text[..length]));
    }
}

impl Part<'_> {
    fn is(&self, words: &[&str]) -> bool {
        matches!(self, Part::Token(token) if words.iter().any(|word| word.eq_ignore_ascii_case(token)))
    }

    fn starts_with(&self, test: impl Fn(char) -> bool) -> bool {
        matches!(self, Part::Token(token) if token.starts_with(test))
    }

    fn is_name(&self) -> bool {
        self.starts_with(|c| c.is_alphabetic() || "_\"`".contains(c)) && !self.is(&["END", "NULL", "TRUE", "FALSE"])
    }
}

fn write(parts: &[Part]) -> String {
    let (mut out, mut is_ordering, mut skipped) = (Vec::<String>::new(), false, 0);
    for at in 0..=parts.len() {
        let (before, rest) = parts.split_at(at);
        let follows = |back: usize, words: &[&str]| at >= back && before[at - back].is(words);
        // Calcite puts nulls above all values, and SQLite below.
        if is_ordering && rest.first().is_none_or(|part| part.is(&[",", "LIMIT", "OFFSET", "ROWS", "RANGE"])) {
            out.extend(
                (!follows(2, &["NULLS"]))
                    .then(|| if follows(1, &["DESC"]) { "NULLS FIRST" } else { "NULLS LAST" }.into()),
            );
            is_ordering = rest.first().is_some_and(|part| part.is(&[","]));
        }
        is_ordering |= follows(2, &["ORDER"]) && follows(1, &["BY"]);
        if std::mem::take(&mut skipped) > 0 {
            continue;
        }
        match rest {
            [] => {}
            [name @ Part::Token(text), ..] if name.is(&NAMES) => out.push(format!("\"{text}\"")),
            [name, Part::Group(inside), ..] if let Some(call) = special_call(name, inside) => {
                out.push(call);
                skipped = 1;
            }
            [word, text, ..] if word.is(&["DATE", "TIME", "TIMESTAMP"]) && text.starts_with(|c| c == '\'') => {}
            [part @ Part::Token(number), after @ ..] if part.starts_with(|c| c.is_ascii_digit()) => {
                // Only with a type of its own does a number make text that it is compared with a number too.
                let back = 1 + usize::from(follows(1, &["-"]));
                let is_compared = follows(back, &COMPARISONS) || follows(back, &["BETWEEN", "AND"]);
                let precedes = back == 1 && after.first().is_some_and(|next| next.is(&COMPARISONS));
                if is_compared || precedes {
                    let sign = if back == 2 { out.pop() } else { None }.unwrap_or_default();
                    let kind = if number.parse::<i64>().is_ok() { "INTEGER" } else { "REAL" };
                    out.push(format!("CAST({sign}{number} AS {kind})"));
                } else {
                    out.push(number.to_string());
                }
            }
            [Part::Token(token), ..] => out.push(token.to_string()),
            [Part::Group(inside), ..] => out.push(format!("({})", write(inside))),
        }
    }
    out.join(" ")
}

/// The calls that have words between their arguments.
fn special_call(name: &Part, inside: &[Part]) -> Option<String> {
    let around =
        |word: &str| inside.iter().rposition(|part| part.is(&[word])).map(|at| (&inside[..at], &inside[at + 1..]));
    if name.is(&["CAST"]) {
        let (value, [Part::Token(kind), size @ ..]) = around("AS")? else { return None };
        let size = size
            .iter()
            .find_map(|part| if let Part::Group(size) = part { Some(format!(", {}", write(size))) } else { None });
        Some(format!("cast_to({}, '{}'{})", write(value), kind.replace('\'', "''"), size.unwrap_or_default()))
    } else if name.is(&["EXTRACT"]) {
        let ([Part::Token(unit)], value) = around("FROM")? else { return None };
        Some(format!("extract({}, '{}')", write(value), unit.replace('\'', "''")))
    } else if name.is(&["POSITION"]) {
        around("IN").map(|(part, text)| format!("instr({}, {})", write(text), write(part)))
    } else if name.is(&["SUBSTRING"]) {
        let arguments = inside.split(|part| part.is(&["FROM", "FOR"])).map(write);
        Some(format!("substr({})", Vec::from_iter(arguments).join(", ")))
    } else {
        None
    }
}

fn items(parts: &[Part]) -> Vec<Item> {
    let start = parts.iter().position(|part| part.is(&["SELECT"])).map_or(parts.len(), |at| at + 1);
    let list = parts[start..].split(|part| part.is(&["FROM", "UNION"])).next().unwrap_or_default();
    let list = &list[usize::from(list.first().is_some_and(|part| part.is(&["DISTINCT", "ALL"])))..];
    let item = |parts: &[Part]| {
        let (value, is_named) = match parts {
            [.., last] if last.is(&["*"]) => return None,
            [value @ .., word, _] if word.is(&["AS"]) => (value, true),
            [.., before, last] if last.is_name() && !before.starts_with(|c| "+-*/%|<>=!".contains(c)) => (parts, true),
            [only] => (parts, only.is_name()),
            _ => (parts, false),
        };
        let is_test =
            |part: &Part| part.is(&COMPARISONS) || part.is(&["LIKE", "IS", "IN", "BETWEEN", "AND", "OR", "NOT"]);
        let kind = match value {
            _ if value.iter().any(|part| part.is(&["CASE"])) => None,
            _ if value.iter().any(is_test) => Some(Type::Boolean),
            [only] if only.is(&["TRUE", "FALSE"]) => Some(Type::Boolean),
            [only] if only.is(&["CURRENT_TIMESTAMP"]) => Some(Type::Timestamp),
            [Part::Token(word), text] if text.starts_with(|c| c == '\'') => cast_type(word),
            [name, Part::Group(inside)] if name.is(&["CAST"]) => match inside.rsplit(|part| part.is(&["AS"])).next() {
                Some([Part::Token(kind), ..]) => cast_type(kind),
                _ => None,
            },
            [name, Part::Group(_)] if name.is(&["COUNT"]) => Some(Type::Long),
            _ => None,
        };
        Some(Item { is_unnamed: !is_named, kind })
    };
    list.split(|part| part.is(&[","])).map(item).collect::<Option<_>>().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_in_quotes_and_comments_is_left_alone() {
        let sql = translate("SELECT 'a''CAST(' /* ( */, \"x)\" FROM t -- '\nWHERE b > -1.5e-3 ORDER BY a DESC, b;")
            .unwrap()
            .sql;
        assert_eq!(
            sql,
            "SELECT 'a''CAST(' , \"x)\" FROM t WHERE b > CAST(-1.5e-3 AS REAL) ORDER BY a DESC NULLS FIRST , b NULLS LAST"
        );
        for text in ["(", ")", "'a", &"(".repeat(100_000)] {
            assert!(translate(text).is_err());
        }
    }
}
