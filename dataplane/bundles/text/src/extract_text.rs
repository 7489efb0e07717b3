use crate::findings::Findings;
use crate::long_work;
use penstock_api::expression::java_regex::{Flags, Regex};
use penstock_api::expression::truncate_utf16;
use penstock_api::{Charset, Component, Context, DataSize, Dynamic, Fault, FlowFile, Processor, Relationship, Result};
use std::num::NonZero;
use std::sync::Arc;

/// Puts what regular expressions find in the content into attributes.
///
/// A pattern called `id` sets `id` to its first group, and `id.0`, `id.1` and so on to the whole match and each group.
/// Empty groups set nothing. A FlowFile is penalized and stays queued if its attributes would pass 16 MB, or if a
/// pattern backtracks more than ten million times.
#[derive(Component)]
#[component(nifi = "org.apache.nifi.processors.standard.ExtractText", check = ExtractText::prepare)]
#[unsupported(
    "Enable Canonical Equivalence",
    unless = "false",
    because = "characters are compared as they are written"
)]
pub struct ExtractText {
    /// The character set of the content.
    #[property("Character Set", default = "UTF-8")]
    charset: Charset,
    /// How much of the content is searched. The rest is passed over.
    #[property("Maximum Buffer Size", default = "1 MB")]
    buffer: DataSize,
    /// Longer values are cut to this many characters.
    #[property("Maximum Capture Group Length", default = "1024")]
    max_length: NonZero<usize>,
    /// As `(?i)`.
    #[property("Enable Case-insensitive Matching", default = "false")]
    case_insensitive: bool,
    /// As `(?x)`.
    #[property("Permit Whitespace and Comments in Pattern", default = "false")]
    comments: bool,
    /// As `(?s)`: `.` matches line endings too.
    #[property("Enable DOTALL Mode", default = "false")]
    dot_all: bool,
    /// Whether the patterns are plain text.
    #[property("Enable Literal Parsing of the Pattern", default = "false")]
    literal: bool,
    /// As `(?m)`: `^` and `$` match on each line.
    #[property("Enable Multiline Mode", default = "false")]
    multiline: bool,
    /// As `(?u)`: case is ignored beyond ASCII too.
    #[property("Enable Unicode-aware Case Folding", default = "false")]
    unicode_case: bool,
    /// As `(?U)`: `\w`, `\d` and `\s` cover all of Unicode.
    #[property("Enable Unicode Predefined Character Classes", default = "false")]
    unicode_classes: bool,
    /// As `(?d)`: only LF ends a line.
    #[property("Enable Unix Lines Mode", default = "false")]
    unix_lines: bool,
    /// Whether the whole match is kept too.
    #[property("Include Capture Group 0", default = "true")]
    includes_whole: bool,
    /// Whether to go on after the first match, numbering the groups onward.
    #[property(
        "Enable Repeating Capture Group",
        was = ["extract-text-enable-repeating-capture-group", "Enable repeating capture group"],
        default = "false"
    )]
    repeats: bool,
    /// Whether attributes take the names of groups, as in `id.name`, and `id.name.1` for the second match. Every
    /// group then needs a name, and `id` is the whole match.
    #[property(
        "Enable Named Groups",
        was = ["extract-text-enable-named-groups", "Enable named group support"],
        default = "false"
    )]
    uses_names: bool,
    /// A regular expression, under the name of its attribute.
    #[dynamic]
    patterns: Dynamic<String>,
    /// FlowFiles that were given at least one attribute.
    matched: Relationship,
    /// All other FlowFiles.
    unmatched: Relationship,
    #[state]
    search: Option<Arc<Search>>,
}

struct Search {
    patterns: Vec<(String, Regex)>,
    charset: Charset,
    max_length: usize,
    includes_whole: bool,
    repeats: bool,
    uses_names: bool,
}

impl Processor for ExtractText {
    async fn process(&self, file: &mut FlowFile, cx: &Context) -> Result<Relationship> {
        let bytes = file.content().slice(0..self.buffer.0).bytes().await?;
        let found = long_work::run(cx, &bytes, self.search.as_ref().expect("prepared"), Search::run).await?;
        found.set_on(file);
        Ok(if found.is_empty() { self.unmatched } else { self.matched })
    }
}

impl ExtractText {
    fn prepare(&mut self) -> Result<(), Fault> {
        let Self {
            case_insensitive,
            unicode_case,
            unicode_classes,
            multiline,
            dot_all,
            unix_lines,
            comments,
            literal,
            ..
        } = *self;
        let flags = Flags {
            case_insensitive,
            unicode_case,
            unicode_classes,
            multiline,
            dot_all,
            unix_lines,
            comments,
            literal,
        };
        let Self { charset, includes_whole, repeats, uses_names, .. } = *self;
        let mut patterns = vec![];
        for (name, text) in &self.patterns {
            let invalid = |reason: &str| Fault::invalid(format_args!("`{name}`: {reason}"));
            let regex = Regex::with_flags(text, flags).map_err(|error| invalid(&error.to_string()))?;
            if !includes_whole && regex.group_count() == 0 {
                return Err(invalid("it needs a group, since `Include Capture Group 0` is false"));
            }
            if uses_names && regex.group_names().count() != regex.group_count() {
                return Err(invalid("all of its groups need names, since `Enable Named Groups` is true"));
            }
            patterns.push((name.clone(), regex));
        }
        let max_length = self.max_length.get();
        self.search = Some(Arc::new(Search { patterns, charset, max_length, includes_whole, repeats, uses_names }));
        Ok(())
    }
}

impl Search {
    fn run(&self, bytes: &[u8]) -> Result<Findings> {
        let (text, mut found) = (self.charset.decode(bytes), Findings::default());
        for (name, regex) in &self.patterns {
            let groups = regex.group_count();
            // With no group, later matches have nothing to add.
            let most = if self.repeats && groups > 0 { usize::MAX } else { 1 };
            for (earlier, captures) in regex.captures_iter(&text).take(most).enumerate() {
                let captures = captures?;
                let value = |group| {
                    captures
                        .get(group)
                        .filter(|value| !value.is_empty())
                        .map(|value| truncate_utf16(value, self.max_length))
                };
                let has_whole = self.includes_whole && earlier == 0;
                if self.uses_names {
                    for (group, value) in
                        regex.group_names().filter_map(|(group, number)| Some((group, value(number)?)))
                    {
                        match earlier {
                            0 => found.add(format_args!("{name}.{group}"), value)?,
                            _ => found.add(format_args!("{name}.{group}.{earlier}"), value)?,
                        }
                    }
                    if has_whole {
                        found.add(name, &text[captures.range()])?;
                    }
                    continue;
                }
                for (group, value) in
                    (usize::from(!has_whole)..=groups).filter_map(|group| Some((group, value(group)?)))
                {
                    found.add(format_args!("{name}.{}", group + earlier * groups), value)?;
                    if (group, earlier) == (1, 0) {
                        found.add(name, value)?;
                    }
                }
            }
        }
        Ok(found)
    }
}
