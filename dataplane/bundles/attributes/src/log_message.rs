use crate::log::{LogLevel, contain};
use penstock_api::{Component, Context, Expr, FlowFile, Processor, Relationship, Result};

/// Writes a message to the node's log for each FlowFile. Lines after the first are indented.
#[derive(Component)]
#[component(nifi = "org.apache.nifi.processors.standard.LogMessage")]
pub struct LogMessage {
    /// Below the node's own level, nothing is written.
    #[property("Log Level", was = "log-level", default = "info")]
    level: Expr<LogLevel>,
    /// What comes before the message.
    #[property("Log Prefix", was = ["log-prefix", "Log prefix"], default = "")]
    prefix: Expr,
    /// The message.
    #[property("Log Message", was = ["log-message", "Log message"], default = "")]
    message: Expr,
    /// Every FlowFile.
    success: Relationship,
}

impl Processor for LogMessage {
    async fn process(&self, file: &mut FlowFile, cx: &Context) -> Result<Relationship> {
        let level = self.level.eval(file)?;
        if level.is_enabled() {
            let mut text = self.prefix.eval(file)?;
            if text.trim().is_empty() {
                text.clear();
            }
            self.message.write(file, &mut text)?;
            level.log(cx, &contain(&text));
        }
        Ok(self.success)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use penstock_api::Runner;

    #[test]
    fn logs_at_each_flowfiles_level_and_holds_one_with_none() {
        let text = crate::log::capture(|| {
            let properties = [("log-level", "${level}"), ("log-prefix", "got: "), ("log-message", "${what}")];
            let mut runner = Runner::processor::<LogMessage>(&properties);
            for (level, what) in [("WARN", "a\nERROR forged"), ("debug", "hidden"), ("loud", "held")] {
                runner.enqueue("", &[("level", level), ("what", what)]);
            }
            assert_eq!(runner.run().assert_routed(&[("success", 2)]).queued(), 1);
        });
        assert!(
            text.starts_with(" WARN") && text.contains("got: a\n\tERROR forged") && !text.contains("hidden"),
            "{text}"
        );
    }
}
