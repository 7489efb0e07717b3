//! Finding placeholders, semicolons and keywords in SQL, outside its quotes and comments.

use super::Dialect;
use crate::database::Statement;

impl Dialect {
    pub fn placeholders(self, sql: &str) -> usize {
        self.tokens(sql).filter(|token| *token == "?").count()
    }

    pub fn starts_with(self, sql: &str, words: &[&str]) -> bool {
        let first = self.tokens(sql).find(|token| !self.is_blank(token)).unwrap_or_default();
        words.iter().any(|word| word.eq_ignore_ascii_case(first))
    }

    pub fn has_word(self, sql: &str, word: &str) -> bool {
        self.tokens(sql).any(|token| token.eq_ignore_ascii_case(word))
    }

    /// Whether it is one statement that only changes rows, so that a rollback undoes all of it.
    pub fn is_change(self, sql: &str) -> bool {
        self.starts_with(sql, &["INSERT", "UPDATE", "DELETE", "REPLACE", "MERGE"]) && self.split(sql).len() == 1
    }

    /// The statements in a text, without their semicolons. One that may have a body of statements takes the rest.
    pub fn split(self, sql: &str) -> Vec<&str> {
        let (mut parts, mut start, mut end, mut is_empty) = (vec![], 0, 0, true);
        for token in self.tokens(sql).chain([""]) {
            if token.is_empty() || token == ";" && !self.has_body(&sql[start..end]) {
                parts.extend((!is_empty).then(|| sql[start..end].trim()));
                (start, is_empty) = (end + 1, true);
            } else {
                is_empty &= self.is_blank(token);
            }
            end += token.len();
        }
        parts
    }

    /// Adds the statements of a text to a list, each with its share of the values.
    pub fn separate(self, whole: Statement, statements: &mut Vec<Statement>) {
        if !whole.sql.contains(';') {
            return statements.push(whole);
        }
        let (mut values, mut kinds) = (whole.values.into_iter(), whole.kinds.into_iter());
        for sql in self.split(&whole.sql) {
            let count = self.placeholders(sql);
            let (values, kinds) = (values.by_ref().take(count).collect(), kinds.by_ref().take(count).collect());
            statements.push(Statement { sql: sql.into(), values, kinds });
        }
    }

    /// A user's SQL that is to have no placeholders, in a statement that has some. `?` is an operator in PostgreSQL.
    pub fn shield(self, sql: &str) -> String {
        self.tokens(sql).map(|token| if token == "?" && self == Dialect::Postgres { "??" } else { token }).collect()
    }

    pub(super) fn tokens(self, mut sql: &str) -> impl Iterator<Item = &str> {
        std::iter::from_fn(move || {
            let token;
            (token, sql) = sql.split_at(self.token_length(sql)?);
            Some(token)
        })
    }

    fn has_body(self, sql: &str) -> bool {
        let word = if self == Dialect::Postgres { "ATOMIC" } else { "BEGIN" };
        self.starts_with(sql, &["CREATE"]) && self.has_word(sql, word)
    }

    fn is_blank(self, token: &str) -> bool {
        let is_comment = token.starts_with("--") || token.starts_with("/*") && !token.starts_with("/*!");
        is_comment || token.trim().is_empty() || self == Dialect::Mysql && token.starts_with('#')
    }

    fn token_length(self, sql: &str) -> Option<usize> {
        let (is_postgres, is_mysql) = (self == Dialect::Postgres, self == Dialect::Mysql);
        let through = |start: usize, end: &str| sql[start..].find(end).map_or(sql.len(), |at| start + at + end.len());
        let is_word = |c: char| c.is_alphanumeric() || c == '_';
        let first = sql.chars().next()?;
        Some(match sql.as_bytes() {
            [b'\'' | b'"', ..] => quoted(sql, 0, is_mysql),
            [b'`', ..] if !is_postgres => quoted(sql, 0, false),
            [b'[', ..] if self == Dialect::Sqlite => through(1, "]"),
            [b'e' | b'E', b'\'', ..] if is_postgres => quoted(sql, 1, true),
            [b'?', b'?', ..] if is_postgres => 2,
            [b'-', b'-', rest @ ..] if !is_mysql || rest.first().is_none_or(u8::is_ascii_whitespace) => {
                through(2, "\n")
            }
            [b'#', ..] if is_mysql => through(1, "\n"),
            [b'/', b'*', ..] if is_postgres => nested_comment(sql.as_bytes()),
            [b'/', b'*', ..] => through(2, "*/"),
            [b'$', ..] if is_postgres => match sql[1..].find(|c| !is_word(c)).map(|at| &sql[..at + 1]) {
                Some(tag) if sql[tag.len()..].starts_with('$') => through(tag.len() + 1, &sql[..=tag.len()]),
                _ => 1,
            },
            _ if is_word(first) => sql.find(|c| !is_word(c) && c != '$').unwrap_or(sql.len()),
            _ => first.len_utf8(),
        })
    }
}

/// For PostgreSQL: the first `count` placeholders become `$1` and so on, and `??` becomes the operator.
pub fn numbered(sql: &str, count: usize) -> String {
    let (mut out, mut numbers) = (String::with_capacity(sql.len()), 1..=count);
    for token in Dialect::Postgres.tokens(sql) {
        match token {
            "?" if let Some(number) = numbers.next() => out += &format!(" ${number} "),
            "??" => out.push('?'),
            _ => out += token,
        }
    }
    out
}

/// The end of the text whose opening quote is at `start`. A doubled quote stands for one.
fn quoted(sql: &str, start: usize, has_escapes: bool) -> usize {
    let (bytes, mut at) = (sql.as_bytes(), start + 1);
    while at < bytes.len() {
        let is_quote = bytes[at] == bytes[start];
        if is_quote && bytes.get(at + 1) != Some(&bytes[start]) {
            return at + 1;
        }
        at += 1 + usize::from(is_quote || has_escapes && bytes[at] == b'\\');
    }
    bytes.len()
}

fn nested_comment(sql: &[u8]) -> usize {
    let (mut depth, mut at) = (1, 2);
    while depth > 0 && at < sql.len() {
        (depth, at) = match sql[at..] {
            [b'/', b'*', ..] => (depth + 1, at + 2),
            [b'*', b'/', ..] => (depth - 1, at + 2),
            _ => (depth, at + 1),
        };
    }
    at
}

#[cfg(test)]
mod tests {
    use super::Dialect::{Mysql, Postgres, Sqlite};
    use super::*;

    #[test]
    fn placeholders_are_outside_quotes_and_comments() {
        let sql = r#"a ? '?''?' "?" E'\'?' $x$ ? $ $x$ $$?$$ /* /* ? */ ? */ ?? -- ?
            '\' ?"#;
        assert_eq!(Postgres.placeholders(sql), 2);
        assert_eq!(Mysql.placeholders("'\\'?' `?` # ?\n 1--? /* ? */ ?"), 2);
        assert_eq!(Sqlite.placeholders("[?] '\\' ? 'é"), 1);
        assert_eq!(numbered("a=?and b ?? '?' or c ? d", 1), "a= $1 and b ? '?' or c ? d");
    }

    #[test]
    fn a_script_splits_between_its_statements() {
        assert_eq!(Postgres.split("a ';'; ; do $$ b; $$; -- c"), ["a ';'", "do $$ b; $$"]);
        assert_eq!(Sqlite.split("create trigger t begin a; end;").len(), 1);
        assert!(
            Mysql.is_change("/* a */ insert into t values (';');") && !Mysql.is_change("delete from t; drop table t")
        );
    }
}
