//! The characters and rules of a kind of CSV.

use penstock_api::expression::Scope;
use penstock_api::{Choice, Error, Expr, FromText, Result};

#[derive(Choice, Clone, Copy, PartialEq)]
pub enum Format {
    /// As the other properties say.
    #[choice("custom", "Custom Format")]
    Custom,
    /// Commas, double quotes and CR LF. An empty line is a record.
    #[choice("rfc-4180", "RFC 4180", "RFC4180")]
    Rfc4180,
    /// The same.
    #[choice("excel", "Microsoft Excel")]
    Excel,
    /// Tabs, double quotes and CR LF. Space around a value does not count.
    #[choice("tdf", "Tab-Delimited")]
    Tabs,
    /// Tabs, backslashes, no quotes, and `\N` for null.
    #[choice("mysql", "MySQL Format")]
    MySql,
    /// `|`, double quotes and backslashes.
    #[choice("informix-unload", "Informix Unload")]
    Informix,
    /// Commas and double quotes.
    #[choice("informix-unload-csv", "Informix Unload Escape Disabled")]
    InformixCsv,
    /// Commas, double quotes and CR LF.
    #[choice("default", "Default Format")]
    Default,
}

/// One character, which may be written as in Java, such as `\t` or `\u0001`. Empty text is none.
#[derive(Clone, Copy)]
pub struct Mark(Option<char>);

/// Text in which Java's escapes count.
#[derive(Clone)]
pub struct Escaped(pub String);

#[derive(Clone)]
pub struct Dialect {
    pub delimiter: char,
    pub quote: Option<char>,
    pub escape: Option<char>,
    pub comment: Option<char>,
    pub null: Option<String>,
    pub line_end: String,
    pub trims: bool,
    /// Whether trimming reaches inside quotes.
    pub trims_quoted: bool,
    pub skips_empty_lines: bool,
    /// Whether an escape before an ordinary character stays.
    pub keeps_stray_escapes: bool,
}

impl Format {
    pub fn dialect(self) -> Dialect {
        let plain = Dialect {
            delimiter: ',',
            quote: Some('"'),
            escape: None,
            comment: None,
            null: None,
            line_end: "\r\n".into(),
            trims: false,
            trims_quoted: false,
            skips_empty_lines: true,
            keeps_stray_escapes: true,
        };
        let (line_end, escape) = ("\n".into(), Some('\\'));
        match self {
            Format::Custom | Format::Default => plain,
            Format::Rfc4180 | Format::Excel => Dialect { skips_empty_lines: false, ..plain },
            Format::Tabs => Dialect { delimiter: '\t', trims: true, ..plain },
            Format::MySql => {
                let null = Some("\\N".into());
                Dialect { delimiter: '\t', quote: None, escape, null, line_end, skips_empty_lines: false, ..plain }
            }
            Format::Informix => Dialect { delimiter: '|', escape, line_end, ..plain },
            Format::InformixCsv => Dialect { line_end, ..plain },
        }
    }
}

impl Dialect {
    /// The marks are the delimiter, the quote, the escape and the start of a comment.
    pub fn custom(marks: [Option<&Expr<Mark>>; 4], trims: bool, attributes: &dyn Scope) -> Result<Dialect> {
        let [delimiter, quote, escape, comment] =
            marks.map(|mark| mark.map_or(Ok(Mark(None)), |it| it.eval(attributes)));
        // As in NiFi, an attribute that is missing leaves the default.
        let (delimiter, quote) = (delimiter?.0.unwrap_or(','), quote?.0.or(Some('"')));
        let (escape, comment) = (escape?.0.filter(|escape| Some(*escape) != quote), comment?.0);
        let all =
            Vec::from_iter([Some(delimiter), quote, escape, comment, Some('\n'), Some('\r')].into_iter().flatten());
        if (1..all.len()).any(|place| all[..place].contains(&all[place])) {
            return Err(Error::data(
                "the separator, quote, escape and comment marker must differ, and be no line break",
            ));
        }
        Ok(Dialect { delimiter, quote, escape, comment, trims, trims_quoted: trims, ..Format::Custom.dialect() })
    }

    /// Whether [`Dialect::custom`] gives the same for every FlowFile.
    pub fn is_fixed(marks: [Option<&Expr<Mark>>; 4]) -> bool {
        marks.into_iter().flatten().all(|mark| mark.constant().is_some())
    }
}

impl FromText for Mark {
    fn from_text(text: &str) -> Result<Mark, String> {
        match Vec::from_iter(Escaped::from_text(text)?.0.chars())[..] {
            [] => Ok(Mark(None)),
            [only] => Ok(Mark(Some(only))),
            _ => Err(format!("`{text:.20}` is not one character")),
        }
    }
}

impl FromText for Escaped {
    fn from_text(text: &str) -> Result<Escaped, String> {
        let (mut plain, mut rest) = (String::new(), text);
        while let Some((before, after)) = rest.split_once('\\').filter(|_| text.len() > 1) {
            plain.push_str(before);
            let coded = || char::from_u32(u32::from_str_radix(after.get(1..5)?, 16).ok()?);
            let (character, length) = match after.chars().next() {
                Some('u') => (coded().ok_or_else(|| format!("`{text:.20}` needs four digits after `\\u`"))?, 5),
                Some(letter) => (control(letter).unwrap_or(letter), letter.len_utf8()),
                None => ('\\', 0),
            };
            plain.push(character);
            rest = &after[length..];
        }
        Ok(Escaped(plain + rest))
    }
}

/// What a letter after a backslash stands for.
pub fn control(letter: char) -> Option<char> {
    Some(['\n', '\r', '\t', '\u{8}', '\u{c}']["nrtbf".find(letter)?])
}
