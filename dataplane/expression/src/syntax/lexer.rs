//! The tokens inside one `${...}`.

use super::Fault;
use std::fmt;

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Token<'t> {
    Symbol(char),
    Word(&'t str),
    /// A string in which `\\` is still doubled, because an expression inside it will be read again.
    Quoted(String),
    Parameter(&'t str),
    Whole(i64),
    Decimal(f64),
    End,
}

/// The tokens of `text` with their offsets, counted from `base`. The last is [`Token::End`].
pub(super) fn tokens(text: &str, base: usize) -> Result<Vec<(usize, Token<'_>)>, Fault> {
    let (mut tokens, mut rest) = (Vec::new(), text);
    loop {
        rest = rest.trim_start_matches(SPACES);
        let offset = base + text.len() - rest.len();
        let (token, after) = match rest.chars().next() {
            None => {
                tokens.push((offset, Token::End));
                return Ok(tokens);
            }
            Some('#') if rest.starts_with("#{") => parameter(&rest[2..]),
            Some('#') if let Some((_, after)) = rest.split_once('\n') => {
                rest = after;
                continue;
            }
            Some(quote @ ('\'' | '"')) => quoted(&rest[1..], quote),
            Some(symbol) if SYMBOLS.contains(symbol) => Ok((Token::Symbol(symbol), &rest[1..])),
            Some(_) => word(rest),
        }
        .map_err(|message| Fault::new(offset, message))?;
        tokens.push((offset, token));
        rest = after;
    }
}

impl fmt::Display for Token<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Symbol(symbol) => write!(f, "'{symbol}'"),
            Self::Word(word) => write!(f, "'{word}'"),
            Self::Quoted(_) => f.write_str("a quoted string"),
            Self::Parameter(_) => f.write_str("a parameter"),
            Self::Whole(_) | Self::Decimal(_) => f.write_str("a number"),
            Self::End => f.write_str("the end of the expression"),
        }
    }
}

const SPACES: [char; 4] = [' ', '\t', '\r', '\n'];
const SYMBOLS: &str = "${}()[],:;/*'";

type Lexed<'t> = Result<(Token<'t>, &'t str), String>;

fn parameter(text: &str) -> Lexed<'_> {
    let (name, after) = text.split_once('}').ok_or("the parameter reference has no closing '}'")?;
    let unquoted = ['\'', '"'].into_iter().find_map(|quote| name.strip_prefix(quote)?.strip_suffix(quote));
    Ok((Token::Parameter(unquoted.unwrap_or(name)), after))
}

fn quoted(text: &str, quote: char) -> Lexed<'_> {
    let (mut out, mut chars) = (String::new(), text.chars());
    while let Some(c) = chars.next() {
        match c {
            _ if c == quote => return Ok((Token::Quoted(out), chars.as_str())),
            '\t' | '\r' | '\n' => return Err(r"write a tab or line break in a string as \t, \r or \n".into()),
            '\\' => match chars.next() {
                Some('n') => out.push('\n'),
                Some('r') => out.push('\r'),
                Some('t') => out.push('\t'),
                Some(quote @ ('\'' | '"')) => out.push(quote),
                other => out.extend(['\\'].into_iter().chain(other)),
            },
            _ => out.push(c),
        }
    }
    Err("the string has no closing quote".into())
}

fn word(text: &str) -> Lexed<'_> {
    let (word, after) = text.split_at(text.find(|c| SPACES.contains(&c) || SYMBOLS.contains(c)).unwrap_or(text.len()));
    let unsigned = word.strip_prefix(['+', '-']).unwrap_or(word);
    let token = if !unsigned.is_empty() && unsigned.bytes().all(|byte| byte.is_ascii_digit()) {
        Token::Whole(word.parse().map_err(|_| format!("{word} does not fit in a 64-bit whole number"))?)
    } else if unsigned.starts_with(|c: char| c.is_ascii_digit() || c == '.')
        && let Ok(decimal) = word.parse()
    {
        Token::Decimal(decimal)
    } else if word.starts_with(|c: char| c.is_ascii_digit()) {
        return Err(format!("a name that starts with a digit needs quotes: '{word}'"));
    } else {
        Token::Word(word)
    };
    Ok((token, after))
}
