use crate::long_work;
use crate::patterns::Patterns;
use penstock_api::expression::java_regex::{Flags, Regex};
use penstock_api::{
    Attribute, Charset, Choice, Component, Context, DataSize, Expr, Fault, FlowFile, Processor, Relationship, Result,
    Rules,
};
use std::sync::Arc;

/// Sends each FlowFile to the regular expressions that its content matches, as a copy if there are several.
///
/// A FlowFile is penalized and stays queued if a pattern backtracks more than ten million times.
#[derive(Component)]
#[component(nifi = "org.apache.nifi.processors.standard.RouteOnContent", routing, check = RouteOnContent::prepare)]
pub struct RouteOnContent {
    /// How much of the content a pattern must match.
    #[property("Match Requirement", default = "content must match exactly")]
    requirement: Requirement,
    /// The character set of the content.
    #[property("Character Set", default = "UTF-8")]
    charset: Charset,
    /// How much of the content is searched. The rest is passed over.
    #[property("Content Buffer Size", default = "1 MB")]
    buffer: DataSize,
    /// A regular expression, under the name of its relationship. The result of each `${...}` in it is plain text.
    #[dynamic]
    rules: Rules<Expr>,
    /// FlowFiles that match no pattern.
    unmatched: Relationship,
    /// The relationship that it took.
    #[writes("RouteOnContent.Route")]
    route: Attribute,
    #[state]
    patterns: Patterns,
    /// The patterns, if none depends on the FlowFile.
    #[state]
    fixed: std::cell::OnceCell<Arc<Vec<Regex>>>,
}

#[derive(Choice, Clone, Copy)]
enum Requirement {
    /// All of it.
    #[choice("content must match exactly")]
    Whole,
    /// Any part.
    #[choice("content must contain match")]
    Part,
}

impl Processor for RouteOnContent {
    async fn process(&self, file: &mut FlowFile, cx: &Context) -> Result<Relationship> {
        let Self { requirement, charset, .. } = *self;
        let search = move |regexes: &Vec<Regex>, bytes: &[u8]| {
            let text = charset.decode(bytes);
            let test = |regex: &Regex| match requirement {
                Requirement::Whole => regex.matches(&text),
                Requirement::Part => regex.is_found(&text),
            };
            Ok(regexes.iter().map(test).collect::<Result<Vec<bool>, _>>()?)
        };
        let bytes = file.content().slice(0..self.buffer.0).bytes().await?;
        let hits = long_work::run(cx, &bytes, &self.regexes(file)?, search).await?;
        let mut met = self.rules.iter().zip(hits).filter_map(|(rule, is_hit)| is_hit.then_some(rule));
        let to = met.next().map_or(self.unmatched, |rule| rule.relationship);
        for rule in met {
            file.copy(rule.relationship).set(self.route, &rule.name);
        }
        file.set(self.route, cx.relationship_name(to));
        Ok(to)
    }
}

impl RouteOnContent {
    fn prepare(&mut self) -> Result<(), Fault> {
        if self.rules.iter().any(|rule| rule.relationship == self.unmatched) {
            return Err(Fault::invalid("a pattern cannot be called `unmatched`"));
        }
        self.patterns =
            Patterns::new(self.rules.iter().map(|rule| (&*rule.name, &rule.value)), Flags::default(), true)?;
        Ok(())
    }

    fn regexes(&self, file: &FlowFile) -> Result<Arc<Vec<Regex>>> {
        if let Some(fixed) = self.fixed.get() {
            return Ok(fixed.clone());
        }
        let regex = |place: usize| Ok(self.patterns.get(place, &self.rules[place].value, file)?.into_owned());
        let regexes = Arc::new((0..self.rules.len()).map(regex).collect::<Result<Vec<_>>>()?);
        if self.rules.iter().all(|rule| rule.value.constant().is_some()) {
            self.fixed.get_or_init(|| regexes.clone());
        }
        Ok(regexes)
    }
}
