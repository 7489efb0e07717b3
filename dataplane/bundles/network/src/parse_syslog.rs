use crate::syslog;
use penstock_api::{Attribute, Charset, Component, Context, Error, FlowFile, Processor, Relationship, Result};

/// Reads a FlowFile's content as one syslog message, in the format of RFC 3164 or RFC 5424, as ListenSyslog does.
///
/// Limits: 4 MB.
#[derive(Component)]
#[component(nifi = "org.apache.nifi.processors.standard.ParseSyslog")]
pub struct ParseSyslog {
    /// The content's character set.
    #[property("Character Set", default = "UTF-8")]
    charset: Charset,
    /// Messages that are in one of the formats.
    success: Relationship,
    /// All other FlowFiles, unchanged.
    #[relationship("failure", failure)]
    _failure: Relationship,
    /// `priority`, `severity`, `facility`, `version`, `timestamp`, `hostname`, and `body`, which is all that follows.
    #[writes("syslog.*")]
    _fields: Attribute,
}

impl Processor for ParseSyslog {
    async fn process(&self, file: &mut FlowFile, _: &Context) -> Result<Relationship> {
        let bytes = syslog::content(file).await?;
        let text = self.charset.decode(&bytes);
        syslog::parse(&text).ok_or_else(|| Error::data("it is not a syslog message"))?.describe(file);
        Ok(self.success)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use penstock_api::Runner;

    #[test]
    fn sets_the_fields_or_fails() {
        let mut runner = Runner::processor::<ParseSyslog>(&[("Character Set", "ISO-8859-1")]);
        runner.enqueue(b"<13>Mar  4 01:02:03 2001:db8::7 app: caf\xe9\n", &[]).enqueue("", &[]);
        runner
            .enqueue(format!("<1>- h {}", "x".repeat(5 << 20)), &[])
            .run()
            .assert_routed(&[("success", 1), ("failure", 2)]);
        let file = runner.file("success", 0);
        let found = ["syslog.hostname", "syslog.body", "syslog.severity"].map(|name| file.get(name).unwrap());
        assert_eq!(found, ["2001:db8::7", "app: café", "5"]);
    }
}
