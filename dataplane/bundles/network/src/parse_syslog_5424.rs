use crate::syslog::{self, Message};
use penstock_api::{Attribute, Charset, Choice, Component, Context, Error, FlowFile, Processor, Relationship, Result};

/// Reads a FlowFile's content as one message in the format of RFC 5424, with its structured data.
///
/// Limits: 4 MB; 10,000 parameters; 256 bytes in the name of an element or a parameter.
#[derive(Component)]
#[component(nifi = "org.apache.nifi.processors.standard.ParseSyslog5424")]
pub struct ParseSyslog5424 {
    /// The content's character set.
    #[property("Character Set", default = "UTF-8")]
    charset: Charset,
    /// What becomes of a field that is `-`.
    #[property("NIL Policy", was = "nil_policy", default = "NULL")]
    nil: Nil,
    /// Whether to set `syslog.body`.
    #[property("Include Message Body in Attributes", was = "include_policy", default = "true")]
    keeps_body: bool,
    /// Messages that are in the format.
    success: Relationship,
    /// All other FlowFiles, unchanged.
    #[relationship("failure", failure)]
    _failure: Relationship,
    /// `priority`, `severity`, `facility`, `version`, `timestamp` and `hostname`.
    #[writes("syslog.*")]
    _fields: Attribute,
    /// The application's name.
    #[writes("syslog.appName")]
    application: Attribute,
    /// The process's id.
    #[writes("syslog.procid")]
    process: Attribute,
    /// The message's type.
    #[writes("syslog.messageid")]
    message_id: Attribute,
    /// Each parameter, by its element's id, a dot and its name.
    #[writes("syslog.structuredData.*")]
    _data: Attribute,
    /// The free text, if there is any.
    #[writes("syslog.body")]
    body: Attribute,
}

#[derive(Choice, Clone, Copy, PartialEq)]
enum Nil {
    /// It has no attribute.
    #[choice("OMIT")]
    Omit,
    /// The same, since NiFi keeps no attribute that is null.
    #[choice("NULL")]
    Null,
    /// Its attribute is `-`.
    #[choice("DASH")]
    Dash,
}

impl Processor for ParseSyslog5424 {
    async fn process(&self, file: &mut FlowFile, _: &Context) -> Result<Relationship> {
        const MAX_PARAMETERS: usize = 10_000;
        let bytes = syslog::content(file).await?;
        let text = self.charset.decode(&bytes);
        let parsed =
            syslog::parse_rfc5424(text.trim_ascii()).ok_or_else(|| Error::data("it is not an RFC 5424 message"))?;
        if parsed.data.len() > MAX_PARAMETERS {
            return Err(Error::data(format_args!("it has more than {MAX_PARAMETERS} parameters")));
        }
        let (message, nil) = (parsed.message, (self.nil == Nil::Dash).then_some("-"));
        Message { timestamp: message.timestamp.or(nil), hostname: message.hostname.or(nil), ..message }
            .describe_header(file);
        let fields = [
            (self.application, parsed.application.or(nil)),
            (self.process, parsed.process.or(nil)),
            (self.message_id, parsed.message_id.or(nil)),
            (self.body, Some(message.body.trim_ascii()).filter(|body| self.keeps_body && !body.is_empty())),
        ];
        fields.into_iter().for_each(|(key, value)| _ = value.map(|value| file.set(key, value)));
        for [id, name, value] in parsed.data {
            file.set(&format!("syslog.structuredData.{id}.{name}"), value);
        }
        Ok(self.success)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use penstock_api::Runner;

    /// The `syslog.` attributes, or nothing after a failure.
    fn fields(properties: &[(&str, &str)], content: impl AsRef<[u8]>) -> String {
        let mut runner = Runner::processor::<ParseSyslog5424>(properties);
        let attributes =
            runner.enqueue(content, &[]).run().files("success").into_iter().flat_map(|file| file.attributes);
        let own = attributes.filter_map(|(name, value)| Some(format!("{}={value}", name.strip_prefix("syslog.")?)));
        own.collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn reads_every_element_and_an_empty_body() {
        assert_eq!(
            fields(&[], r#"<13>1 - h a - - [p@1 k="1"][q@1 k="2" e="\"]\\"]"#),
            r#"appName=a facility=1 hostname=h priority=13 severity=5 structuredData.p@1.k=1 structuredData.q@1.e=\"]\\ structuredData.q@1.k=2 version=1"#
        );
    }

    #[test]
    fn the_properties_decide_on_the_body_and_on_nils() {
        let message = "<0>1 2003-10-11T22:14:15.003Z - - 7 ID - \u{feff}x\ny\n";
        assert_eq!(
            fields(&[], message),
            "body=x\ny facility=0 messageid=ID priority=0 procid=7 severity=0 timestamp=2003-10-11T22:14:15.003Z version=1"
        );
        assert!(
            fields(&[("nil_policy", "DASH"), ("include_policy", "false")], message)
                .starts_with("appName=- facility=0 hostname=- ")
        );
        assert!(fields(&[("Character Set", "ISO-8859-1")], b"<0>1 - - - - - - \xe9").starts_with("body=é "));
    }

    #[test]
    fn other_text_fails() {
        for text in [
            "<34>Oct 11 22:14:15 h su: a b c",
            "<34>- - h a - - - x",
            "<34>1 - h a - - [p k=\"1] x",
            "<34>1 - h a - - -x",
            "<34>1 - h",
        ] {
            assert_eq!(fields(&[], text), "", "{text}");
        }
    }
}
