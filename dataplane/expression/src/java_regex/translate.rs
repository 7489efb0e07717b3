//! Rewrites a Java pattern for the two engines.
//!
//! Flags are applied here and not passed on, because Java's differ: `i`, `\w` and `\b` are ASCII by default, and five
//! characters end a line.

use super::{Flags, classes};
use crate::MAX_NESTING;

#[derive(Default)]
pub(super) struct Translation {
    /// For `fancy_regex`, with Java's meaning on any text.
    pub exact: String,
    /// For `regex`. It is meaningless if `backtracks`, and its anchors are approximate.
    pub linear: String,
    pub backtracks: bool,
    /// A `$` or `\Z` that may match before a last line end.
    pub has_final_anchor: bool,
    /// Set when that anchor is the only one and ends the pattern: `linear`, but consuming the last line end after an
    /// extra empty group that marks where the match really ends.
    pub marked: Option<String>,
    /// A multi-line `^` or `$`.
    pub has_line_anchor: bool,
    pub group_count: usize,
    pub names: Vec<(String, usize)>,
}

pub(super) fn translate(pattern: &str, mut flags: Flags) -> Result<Translation, String> {
    flags.unicode_case |= flags.unicode_classes;
    let pattern = if flags.literal { quote(pattern) } else { expand_quotes(pattern) };
    let mut translator = Translator { rest: &pattern, flags, outer: Vec::new(), out: Translation::default() };
    let mut repeatable = false;
    while let Some(c) = translator.next() {
        repeatable = match c {
            '*' | '+' | '?' if !repeatable => return Err(format!("'{c}' has nothing to repeat; escape it")),
            '*' | '+' | '?' | '{' => translator.quantifier(c).map(|()| false)?,
            '(' => translator.open_group().map(|()| false)?,
            '|' => {
                translator.emit("|");
                false
            }
            _ => translator.atom(c).map(|()| true)?,
        };
    }
    if translator.outer.is_empty() { Ok(translator.out) } else { Err("a group is not closed".into()) }
}

const LINE_ENDS: &str = r"\n\r\x85\x{2028}\x{2029}";
const NOT_INSIDE_CRLF: &str = r"(?!(?<=\r)\n)";
const WORD: &str = "[0-9A-Za-z_]";
const GRAPHEME: &str = r"(?>\r\n|\p{Cc}|(?:\p{gcb=RI}{2}|(?s:.))(?:\x{200D}\p{Extended_Pictographic}|[\p{gcb=Extend}\p{gcb=SpacingMark}\x{200D}])*)";
const NOTHING: &str = r"[^\x00-\x{10FFFF}]";

struct Translator<'p> {
    rest: &'p str,
    flags: Flags,
    /// The flags to go back to as each open group closes.
    outer: Vec<Flags>,
    out: Translation,
}

/// What an escape or a plain character stands for.
enum Member {
    /// A code point, which may be half of a surrogate pair.
    Point(u32),
    Class(String),
}

impl Translator<'_> {
    fn atom(&mut self, c: char) -> Result<(), String> {
        match c {
            ')' => {
                self.flags = self.outer.pop().ok_or("a ')' closes no group")?;
                self.emit(")");
            }
            '[' => {
                let class = self.class(1)?;
                self.emit_cased(&class);
            }
            '.' if self.flags.dot_all => self.emit("(?s:.)"),
            '.' => self.emit(&format!("[^{}]", self.line_ends())),
            '^' if self.flags.multiline => {
                let (ends, guard) = (self.line_ends(), self.crlf_guard());
                self.line_anchor(&format!(r"(?:(?:\A|(?<=[{ends}])){guard}(?!\z))"), '^');
            }
            '$' if self.flags.multiline => {
                self.line_anchor(&format!(r"(?:(?=[{}]|\z){})", self.line_ends(), self.crlf_guard()), '$');
            }
            '^' => self.emit(r"\A"),
            '$' => self.final_anchor(),
            '\\' => self.escape()?,
            _ => self.emit_member(Member::Point(c.into())),
        }
        Ok(())
    }

    fn quantifier(&mut self, c: char) -> Result<(), String> {
        if c == '{' {
            let counts = self.until('}')?;
            let (least, most) = counts.split_once(',').unwrap_or((&counts, ""));
            if least.is_empty() || !least.bytes().chain(most.bytes()).all(|byte| byte.is_ascii_digit()) {
                return Err("a '{' must start a count such as {2,5}; escape it".into());
            }
            self.emit(&format!("{{{counts}}}"));
        } else {
            self.emit(c.encode_utf8(&mut [0; 4]));
        }
        if self.eat("?") {
            self.emit("?");
        } else if self.eat("+") {
            self.emit_backtracking("+");
        }
        Ok(())
    }

    fn open_group(&mut self) -> Result<(), String> {
        if self.outer.len() >= MAX_NESTING {
            return Err(format!("groups are nested more than {MAX_NESTING} deep"));
        }
        self.outer.push(self.flags);
        if let Some(kind) = ["?=", "?!", "?<=", "?<!", "?>"].into_iter().find(|kind| self.eat(kind)) {
            self.emit_backtracking(&format!("({kind}"));
            return Ok(());
        }
        if self.eat("?<") {
            let name = self.until('>')?;
            let valid = name.starts_with(char::is_alphabetic) && name.bytes().all(|byte| byte.is_ascii_alphanumeric());
            if !valid || self.out.names.iter().any(|(known, _)| *known == name) {
                return Err(format!("the group name '{name}' must be new, and of letters and digits"));
            }
            self.out.names.push((name, self.out.group_count + 1));
        } else if self.eat("?") {
            return self.inline_flags();
        }
        self.out.group_count += 1;
        self.emit("(");
        Ok(())
    }

    fn inline_flags(&mut self) -> Result<(), String> {
        let mut on = true;
        loop {
            match self.next() {
                Some('-') => on = false,
                Some('i') => self.flags.case_insensitive = on,
                Some('u') => self.flags.unicode_case = on,
                Some('U') => (self.flags.unicode_classes, self.flags.unicode_case) = (on, on),
                Some('m') => self.flags.multiline = on,
                Some('s') => self.flags.dot_all = on,
                Some('d') => self.flags.unix_lines = on,
                Some('x') => self.flags.comments = on,
                Some(':') => {
                    self.emit("(?:");
                    return Ok(());
                }
                Some(')') => {
                    self.outer.pop();
                    return Ok(());
                }
                _ => return Err("'(?' is followed by an unknown flag".into()),
            }
        }
    }

    fn escape(&mut self) -> Result<(), String> {
        match self.escaped()? {
            'A' => self.emit(r"\A"),
            'z' => self.emit(r"\z"),
            'Z' => self.final_anchor(),
            'G' => self.emit_backtracking(r"\G"),
            'X' => self.emit_backtracking(GRAPHEME),
            'R' => self.emit(&format!(r"(?:\r\n|[{}])", classes::shorthand('v', self.flags))),
            c @ ('b' | 'B') if self.flags.unicode_classes => self.emit(&format!(r"\{c}")),
            'b' => self.emit_apart(&format!("(?:(?<={WORD})(?!{WORD})|(?<!{WORD})(?={WORD}))"), r"(?-u:\b)"),
            'B' => self.emit_apart(&format!("(?:(?<={WORD})(?={WORD})|(?<!{WORD})(?!{WORD}))"), r"(?-u:\B)"),
            'k' if self.eat("<") => {
                let name = self.until('>')?;
                let known = self.out.names.iter().find(|(known, _)| *known == name);
                self.back_reference(known.ok_or_else(|| format!("there is no group named {name}"))?.1);
            }
            c @ '1'..='9' => {
                let mut group = c as usize - '0' as usize;
                while let Some(digit) = self.rest.chars().next().and_then(|c| c.to_digit(10))
                    && group * 10 + digit as usize <= self.out.group_count
                {
                    group = group * 10 + digit as usize;
                    self.rest = &self.rest[1..];
                }
                self.back_reference(group);
            }
            c => {
                let member = self.escaped_member(c)?;
                self.emit_member(member);
            }
        }
        Ok(())
    }

    /// The escapes that mean the same inside and outside a class.
    fn escaped_member(&mut self, c: char) -> Result<Member, String> {
        let class = |inside: &str| Member::Class(format!("[{}{inside}]", if c.is_uppercase() { "^" } else { "" }));
        Ok(Member::Point(match c {
            'd' | 'D' | 's' | 'S' | 'w' | 'W' | 'h' | 'H' | 'v' | 'V' => {
                return Ok(class(classes::shorthand(c.to_ascii_lowercase(), self.flags)));
            }
            'p' | 'P' => {
                let name = if self.eat("{") { self.until('}')? } else { self.escaped()?.into() };
                return Ok(class(&classes::property(&name, self.flags)?));
            }
            'a' => 0x07,
            't' => 0x09,
            'n' => 0x0A,
            'f' => 0x0C,
            'r' => 0x0D,
            'e' => 0x1B,
            'c' => u32::from(self.escaped()?) ^ 0x40,
            '0' => self.digits(8, 1, if self.rest.starts_with(['0', '1', '2', '3']) { 3 } else { 2 })?,
            'x' if self.eat("{") => {
                let point = self.digits(16, 1, 8)?;
                (self.eat("}") && point <= char::MAX.into()).then_some(point).ok_or(r"\x{...} is not a character")?
            }
            'x' => self.digits(16, 2, 2)?,
            'u' => self.utf16_escape()?,
            _ if c.is_ascii_alphanumeric() => return Err(format!(r"\{c} is not a supported escape")),
            _ => c.into(),
        }))
    }

    fn utf16_escape(&mut self) -> Result<u32, String> {
        let (high, after) = (self.digits(16, 4, 4)?, self.rest);
        if (0xD800..0xDC00).contains(&high)
            && self.eat(r"\u")
            && let Ok(low @ 0xDC00..0xE000) = self.digits(16, 4, 4)
        {
            return Ok(0x10000 + ((high - 0xD800) << 10) + (low - 0xDC00));
        }
        self.rest = after;
        Ok(high)
    }

    /// The rest of a class whose `[` has been read.
    fn class(&mut self, depth: usize) -> Result<String, String> {
        if depth > MAX_NESTING {
            return Err(format!("classes are nested more than {MAX_NESTING} deep"));
        }
        let mut out = String::from(if self.eat("^") { "[^" } else { "[" });
        let start = out.len();
        loop {
            match self.next().ok_or("a character class is not closed")? {
                ']' if out.len() > start => return Ok(out.trim_end_matches("&&").to_owned() + "]"),
                '[' => out += &self.class(depth + 1)?,
                '&' if self.eat("&") => out += if out.len() > start { "&&" } else { "" },
                c => match self.class_member(c)? {
                    Member::Class(class) => out += &class,
                    Member::Point(first) => {
                        let last = self.range_end(first)?;
                        out += &self.range(first, last);
                    }
                },
            }
        }
    }

    fn class_member(&mut self, c: char) -> Result<Member, String> {
        if c == '\\' { self.escaped().and_then(|c| self.escaped_member(c)) } else { Ok(Member::Point(c.into())) }
    }

    fn range_end(&mut self, first: u32) -> Result<u32, String> {
        if self.rest.starts_with("-]") || self.rest.starts_with("-[") || !self.eat("-") {
            return Ok(first);
        }
        let c = self.next().ok_or("a character class is not closed")?;
        match self.class_member(c)? {
            Member::Point(last) if last >= first => Ok(last),
            _ => Err("a range in a class must run from one character up to another".into()),
        }
    }

    /// A range for the inside of a class, with its other ASCII case if that is wanted.
    fn range(&self, first: u32, last: u32) -> String {
        let mut out = String::new();
        let mut add = |within: (u32, u32), flip: u32| {
            let (first, last) = (first.max(within.0), last.min(within.1));
            if first <= last {
                out += &format!(r"\x{{{:X}}}-\x{{{:X}}}", first ^ flip, last ^ flip);
            }
        };
        // Rust text has no surrogates.
        add((0, 0xD7FF), 0);
        add((0xE000, 0x10FFFF), 0);
        if self.flags.case_insensitive {
            add(('A'.into(), 'Z'.into()), 0x20);
            add(('a'.into(), 'z'.into()), 0x20);
        }
        if out.is_empty() { NOTHING.to_owned() } else { out }
    }

    fn back_reference(&mut self, group: usize) {
        self.emit_backtracking(&format!(r"(?{}:\{group})", if self.flags.case_insensitive { "i" } else { "" }));
    }

    fn final_anchor(&mut self) {
        if !self.out.has_final_anchor && !self.flags.unix_lines && self.rest.bytes().all(|byte| byte == b')') {
            self.out.marked = Some(format!(r"{}()(?:\r\n|[{LINE_ENDS}])?\z{}", self.out.linear, self.rest));
        }
        self.out.has_final_anchor = true;
        let end = if self.flags.unix_lines { r"\n".to_owned() } else { format!(r"\r\n|[{LINE_ENDS}]") };
        self.emit_apart(&format!(r"(?:(?=(?:{end})?\z){})", self.crlf_guard()), r"\z");
    }

    fn line_anchor(&mut self, exact: &str, anchor: char) {
        self.out.has_line_anchor = true;
        self.emit_apart(exact, &format!("(?m{}:{anchor})", if self.flags.unix_lines { "" } else { "R" }));
    }

    fn line_ends(&self) -> &'static str {
        if self.flags.unix_lines { r"\n" } else { LINE_ENDS }
    }

    fn crlf_guard(&self) -> &'static str {
        if self.flags.unix_lines { "" } else { NOT_INSIDE_CRLF }
    }

    fn emit_member(&mut self, member: Member) {
        match member {
            Member::Class(class) => self.emit(&class),
            Member::Point(point) if self.flags.case_insensitive || char::from_u32(point).is_none() => {
                self.emit_cased(&format!("[{}]", self.range(point, point)));
            }
            Member::Point(point) => self.emit(&format!(r"\x{{{point:X}}}")),
        }
    }

    fn emit_cased(&mut self, class: &str) {
        if self.flags.case_insensitive && self.flags.unicode_case {
            self.emit(&format!("(?i:{class})"));
        } else {
            self.emit(class);
        }
    }

    fn emit(&mut self, both: &str) {
        self.emit_apart(both, both);
    }

    fn emit_backtracking(&mut self, exact: &str) {
        self.out.backtracks = true;
        self.out.exact += exact;
    }

    fn emit_apart(&mut self, exact: &str, linear: &str) {
        self.out.exact += exact;
        self.out.linear += linear;
    }

    /// The next character that is not part of a comment.
    fn next(&mut self) -> Option<char> {
        loop {
            match self.escaped().ok()? {
                '#' if self.flags.comments => self.rest = self.rest.split_once('\n').map_or("", |(_, rest)| rest),
                ' ' | '\t'..='\r' if self.flags.comments => {}
                c => return Some(c),
            }
        }
    }

    /// The very next character.
    fn escaped(&mut self) -> Result<char, String> {
        let c = self.rest.chars().next().ok_or("it ends in the middle of an escape")?;
        self.rest = &self.rest[c.len_utf8()..];
        Ok(c)
    }

    fn eat(&mut self, prefix: &str) -> bool {
        self.rest.strip_prefix(prefix).map(|rest| self.rest = rest).is_some()
    }

    fn until(&mut self, close: char) -> Result<String, String> {
        let (inside, rest) = self.rest.split_once(close).ok_or_else(|| format!("a '{close}' is missing"))?;
        self.rest = rest;
        Ok(inside.to_owned())
    }

    fn digits(&mut self, radix: u32, least: usize, most: usize) -> Result<u32, String> {
        let (digits, rest) = self.rest.split_at(self.rest.chars().take(most).take_while(|c| c.is_digit(radix)).count());
        self.rest = rest;
        let value = u32::from_str_radix(digits, radix).ok().filter(|_| digits.len() >= least);
        value.ok_or_else(|| "an escape has too few digits".into())
    }
}

/// Replaces each `\Q...\E` with escapes.
fn expand_quotes(pattern: &str) -> String {
    let (mut out, mut chars) = (String::new(), pattern.chars());
    while let Some(c) = chars.next() {
        match (c, if c == '\\' { chars.next() } else { None }) {
            ('\\', Some('Q')) => {
                let (quoted, rest) = chars.as_str().split_once(r"\E").unwrap_or((chars.as_str(), ""));
                out += &quote(quoted);
                chars = rest.chars();
            }
            (c, escaped) => out.extend([c].into_iter().chain(escaped)),
        }
    }
    out
}

fn quote(text: &str) -> String {
    text.chars().map(|c| format!(r"\x{{{:X}}}", u32::from(c))).collect()
}
