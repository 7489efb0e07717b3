use penstock_api::{
    Choice, Component, Context, Dynamic, Error, Expr, Fault, FlowFile, Processor, Relationship, Result,
};

/// Counts a FlowFile's trips round a retry loop, and lets it out after too many.
#[derive(Component)]
#[component(nifi = "org.apache.nifi.processors.standard.RetryFlowFile", check = Self::prepare)]
pub struct RetryFlowFile {
    /// The attribute that holds the count. One with `.uuid` added to its name holds this processor's id.
    #[property("Retry Attribute", was = "retry-attribute", default = "flowfile.retries", expression = Environment)]
    counter: String,
    /// How many retries a FlowFile gets.
    #[property("Maximum Retries", was = "maximum-retries", default = "3")]
    max: Expr<i32>,
    /// Whether FlowFiles that go to `retry` are penalized.
    #[property("Penalize Retries", was = "penalize-retries", default = "true")]
    penalizes: bool,
    /// Whether a count that is no number is a failure. Otherwise counting starts again.
    #[property("Fail on Nonnumerical Overwrite", was = "Fail on Non-numerical Overwrite", default = "false")]
    needs_number: bool,
    /// What to do with a count that another RetryFlowFile made.
    #[property("Reuse Mode", was = "reuse-mode", default = "fail")]
    reuse: Reuse,
    /// An attribute to set on FlowFiles that go to `retries_exceeded`, unless its value is blank.
    #[dynamic]
    attributes: Dynamic<Expr>,
    /// FlowFiles that have a retry left.
    retry: Relationship,
    /// FlowFiles that have none. Their count is removed.
    retries_exceeded: Relationship,
    /// FlowFiles whose count cannot be used, or whose maximum is no number.
    #[relationship(failure, optional)]
    _failure: Relationship,
    #[state]
    owner: String,
}

#[derive(Choice, Clone, Copy, PartialEq)]
enum Reuse {
    /// Send the FlowFile to `failure`.
    #[choice("fail", "Fail on Reuse")]
    Fail,
    /// Start counting again, with a warning.
    #[choice("warn", "Warn on Reuse")]
    Warn,
    /// Start counting again.
    #[choice("reset", "Reset Reuse")]
    Reset,
}

impl Processor for RetryFlowFile {
    async fn process(&self, file: &mut FlowFile, cx: &Context) -> Result<Relationship> {
        let mut earlier = match file.get(&self.counter).map(|count| count.trim().parse::<i32>()) {
            Some(Err(_)) if self.needs_number => {
                return Err(Error::data(format_args!("`{}` is no number", self.counter)));
            }
            count => count.and_then(Result::ok).unwrap_or(0),
        };
        if file.get(&self.owner).is_some_and(|owner| !owner.trim().is_empty() && owner != cx.id()) {
            let reused = format!("another processor has counted in `{}`", self.counter);
            match self.reuse {
                Reuse::Fail => return Err(Error::data(reused)),
                Reuse::Warn => cx.warn(format_args!("FlowFile {}: {reused}, so counting starts again", file.uuid())),
                Reuse::Reset => {}
            }
            earlier = 0;
        }
        if earlier < self.max.eval(file)? {
            file.set_number(&self.counter, earlier + 1).set(&self.owner, cx.id());
            if self.penalizes {
                file.penalize();
            }
            return Ok(self.retry);
        }
        for (name, value) in &self.attributes {
            let value = value.eval(file)?;
            if !value.trim().is_empty() {
                file.set(name, value);
            }
        }
        file.remove(&self.counter).remove(&self.owner);
        Ok(self.retries_exceeded)
    }
}

impl RetryFlowFile {
    fn prepare(&mut self) -> Result<(), Fault> {
        self.owner = format!("{}.uuid", self.counter);
        match self.max.constant() {
            Some(..1) => Err(Fault::invalid("`Maximum Retries` must be 1 or more")),
            _ => Ok(()),
        }
    }
}
