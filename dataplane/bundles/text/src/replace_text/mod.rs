mod back_references;
mod variables;

use crate::encoding::{TextWriter, encode};
use crate::lines::{Line, Lines};
use crate::patterns::Patterns;
use back_references::Template;
use penstock_api::expression::java_regex::{Flags, Regex};
use penstock_api::{
    Charset, Choice, Component, Content, Context, DataSize, Error, Expr, Fault, FlowFile, Processor, Relationship,
    Result,
};
use std::borrow::Cow;

/// Replaces text in the content, or adds text around it.
///
/// Line by line, content of any size streams. So it does as a whole, unless the strategy has to search it.
///
/// With `Regex Replace`, `$1` in Replacement Value is a group, and a backslash quotes the next character. Expression
/// Language is evaluated for each match, and sees the groups as attributes: `${'$1':toUpper()}`. As in NiFi, if a `$`
/// is followed by anything but a digit once it is evaluated, all of the value is plain text.
#[derive(Component)]
#[component(nifi = "org.apache.nifi.processors.standard.ReplaceText", check = ReplaceText::prepare)]
pub struct ReplaceText {
    /// What is done to the text.
    #[property("Replacement Strategy", default = "Regex Replace")]
    strategy: Strategy,
    /// What to look for. In a regular expression, the result of each `${...}` is plain text.
    #[property(
        "Search Value",
        was = "Regular Expression",
        default = "(?s)(^.*$)",
        when = matches!(strategy, Strategy::Regex | Strategy::Literal)
    )]
    search: Expr,
    /// The new text.
    #[property(
        "Replacement Value",
        default = "$1",
        when = !matches!(strategy, Strategy::Surround | Strategy::Variables)
    )]
    replacement: Expr,
    /// What `Surround` puts before.
    #[property("Text to Prepend", when = strategy == Strategy::Surround, required)]
    before: Option<Expr>,
    /// What `Surround` puts after.
    #[property("Text to Append", when = strategy == Strategy::Surround, required)]
    after: Option<Expr>,
    /// The character set of the content.
    #[property("Character Set", default = "UTF-8")]
    charset: Charset,
    /// The largest content that is searched as a whole, or the longest line. Lines of 8,192 characters always fit.
    #[property("Maximum Buffer Size", default = "1 MB")]
    buffer: DataSize,
    /// What the strategy applies to.
    #[property("Evaluation Mode", default = "Line-by-Line")]
    mode: Mode,
    /// Which lines it applies to.
    #[property("Line-by-Line Evaluation Mode", default = "All")]
    lines: Which,
    /// FlowFiles that were edited, and those in which nothing matched.
    success: Relationship,
    /// FlowFiles that do not fit the buffer, on which an expression fails, or on which the pattern backtracks more than
    /// ten million times. One whose pattern or replacement turns out malformed is penalized and stays queued.
    #[relationship("failure", failure)]
    _failure: Relationship,
    #[state]
    patterns: Patterns,
    #[state]
    template: Template,
}

#[derive(Choice, Clone, Copy, PartialEq)]
enum Strategy {
    /// Puts Replacement Value before it.
    Prepend,
    /// Puts Replacement Value after it, but before a line's ending.
    Append,
    /// Puts one text before it and another after.
    Surround,
    /// Replaces each match of a regular expression. As in NiFi, `.*` means `Always Replace`.
    #[choice("Regex Replace")]
    Regex,
    /// Replaces Search Value wherever it is.
    #[choice("Literal Replace")]
    Literal,
    /// Replaces all of it, but for a line's ending.
    #[choice("Always Replace")]
    Always,
    /// Replaces each `${name}` or `${name:-default}` in it with that attribute. `$${` stands for `${`.
    #[choice("Substitute Variables")]
    Variables,
}

#[derive(Choice, Clone, Copy, PartialEq)]
enum Mode {
    /// Each line, with its ending.
    #[choice("Line-by-Line")]
    Lines,
    /// All of the content at once.
    #[choice("Entire text")]
    Whole,
}

#[derive(Choice, Clone, Copy)]
enum Which {
    /// Every line.
    All,
    /// Only the first.
    #[choice("First-Line")]
    First,
    /// Only the last.
    #[choice("Last-Line")]
    Last,
    /// All but the first.
    #[choice("Except-First-Line")]
    ExceptFirst,
    /// All but the last.
    #[choice("Except-Last-Line")]
    ExceptLast,
}

/// The strategy, made ready for one FlowFile.
enum Edit<'a> {
    Surround(Cow<'a, str>, Cow<'a, str>),
    Always(Cow<'a, str>),
    Literal(Cow<'a, str>, Cow<'a, str>),
    Regex(Cow<'a, Regex>),
    Variables,
}

impl Processor for ReplaceText {
    async fn process(&self, file: &mut FlowFile, cx: &Context) -> Result<Relationship> {
        let content = match (self.mode, self.edit(file)?) {
            (Mode::Lines, edit) => self.edit_lines(&edit, file, cx).await?,
            (Mode::Whole, edit) => self.edit_whole(&edit, file, cx).await?,
        };
        if let Some(content) = content {
            file.set_content(content);
        }
        Ok(self.success)
    }
}

impl ReplaceText {
    fn prepare(&mut self) -> Result<(), Fault> {
        let search = self.search.constant().map(String::as_str);
        let empties_all =
            search == Some("(?s)(^.*$)") && self.mode == Mode::Whole && self.replacement.source().is_empty();
        match self.strategy {
            Strategy::Regex if search == Some(".*") || empties_all => self.strategy = Strategy::Always,
            Strategy::Regex => self.patterns = Patterns::new([("Search Value", &self.search)], Flags::default(), true)?,
            Strategy::Literal if search == Some("") => return Err(Fault::invalid("`Search Value` is empty")),
            _ => {}
        }
        Ok(())
    }

    fn edit<'a>(&'a self, file: &'a FlowFile) -> Result<Edit<'a>> {
        let text = |expr: &'a Option<Expr>| expr.as_ref().map_or(Ok("".into()), |expr| expr.text(file));
        Ok(match self.strategy {
            Strategy::Prepend => Edit::Surround(self.replacement.text(file)?, "".into()),
            Strategy::Append => Edit::Surround("".into(), self.replacement.text(file)?),
            Strategy::Surround => Edit::Surround(text(&self.before)?, text(&self.after)?),
            Strategy::Always => Edit::Always(self.replacement.text(file)?),
            Strategy::Literal => Edit::Literal(self.search.text(file)?, self.replacement.text(file)?),
            Strategy::Regex => Edit::Regex(self.patterns.get(0, &self.search, file)?),
            Strategy::Variables => Edit::Variables,
        })
    }

    /// `None` if the content stays as it is.
    async fn edit_whole(&self, edit: &Edit<'_>, file: &FlowFile, cx: &Context) -> Result<Option<Content>> {
        match edit {
            Edit::Always(text) => cx.content(&encode(self.charset, text)).await.map(Some),
            Edit::Surround(before, after) => {
                let mut writer = cx.writer();
                writer.write(&encode(self.charset, before)).await?;
                writer.copy(file.content()).await?;
                writer.write(&encode(self.charset, after)).await?;
                Ok(Some(writer.finish().await?))
            }
            _ if file.size() > self.buffer.0 => Err(Error::data("the content is larger than `Maximum Buffer Size`")),
            _ => {
                let (bytes, mut out) = (file.content().bytes().await?, TextWriter::new(cx, self.charset, file.size()));
                let whole = Line { text: &self.charset.decode(&bytes), number: 1, is_last: true };
                if self.apply(edit, whole, file, &mut out).await? { out.finish().await.map(Some) } else { Ok(None) }
            }
        }
    }

    async fn edit_lines(&self, edit: &Edit<'_>, file: &FlowFile, cx: &Context) -> Result<Option<Content>> {
        let mut lines = Lines::new(file.content(), self.charset, self.buffer.0.max(8192) as usize);
        let mut out = TextWriter::new(cx, self.charset, file.size());
        while let Some(line) = lines.next().await? {
            let is_chosen = match self.lines {
                Which::All => true,
                Which::First => line.number == 1,
                Which::Last => line.is_last,
                Which::ExceptFirst => line.number > 1,
                Which::ExceptLast => !line.is_last,
            };
            if !is_chosen || !self.apply(edit, line, file, &mut out).await? {
                out.pending.push_str(line.text);
            }
            out.drain().await?;
        }
        out.finish().await.map(Some)
    }

    /// Says whether it wrote the text. It does not if a pattern has no match.
    #[inline]
    async fn apply(&self, edit: &Edit<'_>, line: Line<'_>, file: &FlowFile, out: &mut TextWriter<'_>) -> Result<bool> {
        let (text, mut done) = (line.text, None);
        match edit {
            Edit::Surround(before, after) => out.pending.extend([before, line.parts().0, after, line.parts().1]),
            Edit::Always(new) => out.pending.extend([new, line.parts().1]),
            Edit::Variables => variables::substitute(text, file, &mut out.pending)?,
            Edit::Literal(old, new) => {
                for (start, _) in text.match_indices(&**old) {
                    out.pending.extend([&text[done.replace(start + old.len()).unwrap_or(0)..start], new]);
                    out.drain().await?;
                }
                out.pending.push_str(&text[done.unwrap_or(0)..]);
            }
            Edit::Regex(regex) => {
                for captures in regex.scan(text, back_references::may_use_groups(&self.replacement)) {
                    let captures = captures?;
                    out.pending
                        .push_str(&text[done.replace(captures.range().end).unwrap_or(0)..captures.range().start]);
                    self.template.expand(&self.replacement, file, &captures, regex.group_count(), &mut out.pending)?;
                    out.drain().await?;
                }
                out.pending.extend(done.map(|done| &text[done..]));
                return Ok(done.is_some());
            }
        }
        Ok(true)
    }
}
