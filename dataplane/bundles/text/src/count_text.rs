use crate::decoding::TextReader;
use penstock_api::{Attribute, Charset, Component, Context, Counter, FlowFile, Processor, Relationship, Result};

/// Counts lines, words and characters.
///
/// Content of any size streams. The totals go to the counters `Lines Counted`, `Lines (non-empty) Counted`,
/// `Words Counted` and `Characters Counted`.
#[derive(Component)]
#[component(nifi = "org.apache.nifi.processors.standard.CountText")]
#[tuning("Call Immediate Adjustment", was = "ajust-immediately", unless = ["true", "false"])]
pub struct CountText {
    /// Whether to count lines, which end with LF, CR or CR LF.
    #[property("Count Lines", was = "text-line-count", default = "true")]
    counts_lines: bool,
    /// Whether to count the lines that hold more than white space.
    #[property("Count Non-Empty Lines", was = "text-line-nonempty-count", default = "false")]
    counts_full_lines: bool,
    /// Whether to count words, which white space separates.
    #[property("Count Words", was = "text-word-count", default = "false")]
    counts_words: bool,
    /// Whether to count characters, in UTF-16 units and without line endings.
    #[property("Count Characters", was = "text-character-count", default = "false")]
    counts_characters: bool,
    /// Whether `-`, `.` and `_` separate words too.
    #[property("Split Words on Symbols", was = "split-words-on-symbols", default = "false")]
    splits_on_symbols: bool,
    /// The character set of the content.
    #[property("Character Encoding", was = "character-encoding", default = "UTF-8")]
    charset: Charset,
    /// FlowFiles that were counted.
    success: Relationship,
    /// FlowFiles that could not be.
    #[relationship("failure", failure)]
    _failure: Relationship,
    /// The number of lines.
    #[writes("text.line.count")]
    lines: Attribute,
    /// The number of lines that hold more than white space.
    #[writes("text.line.nonempty.count")]
    full_lines: Attribute,
    /// The number of words.
    #[writes("text.word.count")]
    words: Attribute,
    /// The number of characters.
    #[writes("text.character.count")]
    characters: Attribute,
    #[state]
    counters: Vec<Counter>,
}

impl Processor for CountText {
    async fn start(&mut self, cx: &Context) -> Result<()> {
        let names = ["Lines Counted", "Lines (non-empty) Counted", "Words Counted", "Characters Counted"];
        self.counters = names.map(|name| cx.counter(name)).into();
        Ok(())
    }

    async fn process(&self, file: &mut FlowFile, cx: &Context) -> Result<Relationship> {
        let (mut reader, mut text, mut tally) =
            (TextReader::new(file.content(), self.charset), String::new(), Tally::default());
        while !reader.is_finished() {
            text.clear();
            reader.read(&mut text).await?;
            text.chars().for_each(|c| tally.add(c, self.splits_on_symbols));
            cx.breathe().await;
        }
        let counts = [
            (self.counts_lines, self.lines, tally.lines),
            (self.counts_full_lines, self.full_lines, tally.full_lines),
            (self.counts_words, self.words, tally.words),
            (self.counts_characters, self.characters, tally.characters),
        ];
        for ((is_wanted, attribute, count), counter) in counts.into_iter().zip(&self.counters) {
            if is_wanted {
                file.set_number(attribute, count);
                counter.add(count);
            }
        }
        Ok(self.success)
    }
}

/// Each line and word is counted at its first character.
#[derive(Default)]
struct Tally {
    lines: i64,
    full_lines: i64,
    words: i64,
    characters: i64,
    is_in_line: bool,
    is_in_full_line: bool,
    is_in_word: bool,
    is_after_return: bool,
}

impl Tally {
    #[inline]
    fn add(&mut self, c: char, splits_on_symbols: bool) {
        if std::mem::replace(&mut self.is_after_return, c == '\r') && c == '\n' {
            return;
        }
        self.lines += i64::from(!self.is_in_line);
        self.is_in_line = !matches!(c, '\n' | '\r');
        if !self.is_in_line {
            (self.is_in_full_line, self.is_in_word) = (false, false);
            return;
        }
        self.characters += c.len_utf16() as i64;
        let is_blank = matches!(c, '\u{1c}'..='\u{1f}')
            || c.is_whitespace() && !matches!(c, '\u{85}' | '\u{a0}' | '\u{2007}' | '\u{202f}');
        self.full_lines += i64::from(!is_blank && !self.is_in_full_line);
        self.is_in_full_line |= !is_blank;
        if matches!(c, ' ' | '\t'..='\r') || splits_on_symbols && matches!(c, '-' | '.' | '_') {
            self.is_in_word = false;
        } else if !is_blank {
            self.words += i64::from(!self.is_in_word);
            self.is_in_word = true;
        }
    }
}
