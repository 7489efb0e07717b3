use crate::log::{LogLevel, contain};
use penstock_api::expression::java_time::{Instant, Zone, write_date};
use penstock_api::{
    Charset, Choice, Component, Context, Expr, FlowFile, List, Pattern, Processor, Relationship, Result,
};
use std::collections::BTreeMap;
use std::fmt::Write;

/// Writes each FlowFile's attributes, and perhaps its content, to the node's log.
#[derive(Component)]
#[component(nifi = "org.apache.nifi.processors.standard.LogAttribute")]
#[tuning("FlowFiles To Log")]
#[unsupported("Hexencode Payload", unless = "false", because = "encode the content with EncodeContent first")]
pub struct LogAttribute {
    /// Below the node's own level, nothing is written.
    #[property("Log Level", default = "info")]
    level: LogLevel,
    /// Whether to add the content, if it is under 1 MB.
    #[property("Log Payload", default = "false")]
    logs_content: bool,
    /// The only attributes to log, between commas.
    #[property("Attributes to Log")]
    wanted: Option<List>,
    /// An attribute is logged only if its whole name matches this too.
    #[property(
        "Attributes to Log Regular Expression",
        was = "attributes-to-log-regex",
        was = "Attributes to Log by Regular Expression"
    )]
    wanted_pattern: Option<Pattern>,
    /// Attributes to leave out, between commas.
    #[property("Attributes to Ignore")]
    ignored: Option<List>,
    /// Attributes whose whole name matches this are left out too.
    #[property(
        "Attributes to Ignore Regular Expression",
        was = "attributes-to-ignore-regex",
        was = "Attributes to Ignore by Regular Expression"
    )]
    ignored_pattern: Option<Pattern>,
    /// Whether to add `entryDate`, `lineageStartDate` and `fileSize`.
    #[property("Log FlowFile Properties", default = "true")]
    logs_properties: bool,
    /// How the attributes are laid out.
    #[property("Output Format", default = "Line per Attribute")]
    format: Format,
    /// A title of up to 40 characters for the lines around the attributes.
    #[property("Log Prefix", was = "Log prefix")]
    prefix: Option<Expr>,
    /// How the content is encoded.
    #[property("Character Set", was = "character-set", default = "UTF-8")]
    charset: Expr<Charset>,
    /// MiNiFi's: longer lines of content are broken after this many characters. Zero leaves them whole.
    #[property("Maximum Payload Line Length", default = "0")]
    line_length: usize,
    /// Every FlowFile.
    success: Relationship,
}

#[derive(Choice, Clone, Copy, PartialEq)]
enum Format {
    /// A line for each name, and one for each value.
    #[choice("Line per Attribute")]
    Lines,
    /// All on one line.
    #[choice("Single Line")]
    Line,
}

impl Processor for LogAttribute {
    async fn process(&self, file: &mut FlowFile, cx: &Context) -> Result<Relationship> {
        if !self.level.is_enabled() {
            return Ok(self.success);
        }
        let mut message = format!("logging for FlowFile {}\n{}", file.uuid(), self.describe(file)?);
        if self.logs_content && file.size() < 1 << 20 {
            let content = file.content().bytes().await?;
            for line in self.charset.eval(file)?.decode(&content).lines() {
                let characters: Vec<char> = line.chars().collect();
                let width = if self.line_length == 0 { usize::MAX } else { self.line_length };
                characters
                    .chunks(width)
                    .for_each(|part| _ = write!(message, "\n\t{}", contain(&String::from_iter(part))));
            }
        } else if self.logs_content {
            message.push_str("\n\tThe content is left out, since it is 1 MB or more.");
        }
        self.level.log(cx, &message);
        Ok(self.success)
    }
}

impl LogAttribute {
    fn describe(&self, file: &FlowFile) -> Result<String> {
        let mut properties = vec![];
        if self.logs_properties {
            for (name, wall_ms) in [("entryDate", file.entered_wall_ms()), ("lineageStartDate", file.lineage_wall_ms())]
            {
                write_date(
                    Instant::from_millis(wall_ms),
                    &Zone::system(),
                    &mut properties.push_mut((name, String::new())).1,
                )?;
            }
            properties.push(("fileSize", file.size().to_string()));
        }
        let properties: BTreeMap<&str, &str> = properties.iter().map(|(name, value)| (*name, &**value)).collect();
        let mut attributes = BTreeMap::new();
        for (name, value) in file.attributes() {
            attributes.extend(self.is_logged(name)?.then_some((name, value)));
        }
        if self.format == Format::Line {
            attributes.extend(properties);
            let pairs: Vec<_> = attributes.iter().map(|(name, value)| format!("{name}={value}")).collect();
            return Ok(format!("FlowFile Properties: {{{}}}", contain(&pairs.join(", "))));
        }
        let title = self.prefix.as_ref().map(|prefix| prefix.text(file)).transpose()?.unwrap_or_default();
        let title = if title.chars().count() > 40 { format!("{title:.37}...").into() } else { title };
        let rule = format!("{:-^50}", contain(title.trim()));
        let mut text = rule.clone();
        for (heading, pairs) in [("Properties", properties), ("Attribute Map Content", attributes)]
            .iter()
            .skip((!self.logs_properties).into())
        {
            write!(text, "\nFlowFile {heading}")?;
            pairs.iter().try_for_each(|(name, value)| {
                write!(text, "\nKey: '{}'\n\tValue: '{}'", contain(name), contain(value))
            })?;
        }
        Ok(format!("{text}\n{rule}"))
    }

    fn is_logged(&self, name: &str) -> Result<bool> {
        let lists = |list: &Option<List>| {
            list.as_ref().filter(|list| !list.is_empty()).map(|list| list.iter().any(|listed| listed == name))
        };
        let matches = |pattern: &Option<Pattern>| pattern.as_ref().map(|pattern| pattern.matches(name)).transpose();
        let is_wanted = ![lists(&self.wanted), matches(&self.wanted_pattern)?].contains(&Some(false));
        Ok(is_wanted && ![lists(&self.ignored), matches(&self.ignored_pattern)?].contains(&Some(true)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use penstock_api::{Entry, Runner, Setup};

    fn logged(properties: &[(&str, &str)], content: &[u8]) -> String {
        crate::log::capture(|| {
            let attributes = [("a1", "x"), ("a2", "y"), ("a3", "z"), ("b", "1\nERROR forged")];
            Runner::processor::<LogAttribute>(properties)
                .enqueue(content, &attributes)
                .run()
                .assert_routed(&[("success", 1)]);
        })
    }

    #[test]
    fn logs_a_line_for_each_attribute_between_titled_rules() {
        let text = logged(&[("Log prefix", "got ${a1}"), ("Log Level", "warn")], b"abc");
        assert!(
            text.starts_with(" WARN") && text.contains("----------------------got x-----------------------\n"),
            "{text}"
        );
        assert!(
            text.contains("Key: 'fileSize'\n\tValue: '3'") && text.contains("Key: 'b'\n\tValue: '1\n\tERROR forged'")
        );
        assert!(!text.contains("\tabc"));
        assert_eq!(logged(&[("Log Level", "debug")], b""), "");
    }

    #[test]
    fn lists_and_patterns_choose_the_attributes() {
        for (choice, expected) in [
            ([("Attributes to Log", "a1, a2, b"), ("attributes-to-log-regex", "a.")], "{a1=x, a2=y}"),
            ([("Attributes to Ignore", "a1"), ("attributes-to-ignore-regex", "[^a].*")], "{a2=y, a3=z}"),
        ] {
            let layout = [("Output Format", "Single Line"), ("Log FlowFile Properties", "false")];
            assert!(logged(&[choice, layout].concat(), b"").contains(expected));
        }
    }

    #[test]
    fn content_is_decoded_and_broken_unless_it_is_large() {
        let properties =
            [("Log Payload", "true"), ("Character Set", "ISO-8859-1"), ("Maximum Payload Line Length", "3")];
        assert!(logged(&properties, b"caf\xe9").contains("\n\tcaf\n\té"));
        assert!(logged(&properties, &vec![b'a'; 1 << 20]).contains("is left out"));
        let setup =
            Setup::new(Entry::processor::<LogAttribute>(), &[("Hexencode Payload", "true"), ("FlowFiles To Log", "0")]);
        assert!(setup.problems()[0].starts_with("Unsupported") && setup.notes().len() == 1);
    }
}
