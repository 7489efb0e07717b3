use penstock_api::{
    Attribute, Choice, Component, Condition, Context, FlowFile, Processor, Relationship, Result, Rules,
};

/// Sends each FlowFile wherever its attributes meet your conditions.
#[derive(Component)]
#[component(nifi = "org.apache.nifi.processors.standard.RouteOnAttribute", routing)]
pub struct RouteOnAttribute {
    /// How the conditions decide the relationship.
    #[property("Routing Strategy", default = "Route to Property name")]
    strategy: Strategy,
    /// A condition. With `Route to Property name`, its name is a relationship.
    #[dynamic(relationships_when = strategy == Strategy::Each)]
    rules: Rules<Condition>,
    /// FlowFiles that meet all of the conditions, or any, as the strategy says.
    #[relationship(when = strategy != Strategy::Each)]
    matched: Relationship,
    /// All other FlowFiles.
    unmatched: Relationship,
    /// The relationship that it took.
    #[writes("RouteOnAttribute.Route")]
    route: Attribute,
}

#[derive(Choice, Clone, Copy, PartialEq)]
enum Strategy {
    /// To each condition that it meets, as a copy if there are several.
    #[choice("Route to Property name")]
    Each,
    /// To `matched` if it meets every condition.
    #[choice("Route to 'match' if all match", "Route to 'matched' if all match")]
    All,
    /// To `matched` if it meets at least one.
    #[choice("Route to 'match' if any matches", "Route to 'matched' if any matches")]
    Any,
}

impl Processor for RouteOnAttribute {
    async fn process(&self, file: &mut FlowFile, cx: &Context) -> Result<Relationship> {
        let (mut first, mut hits) = (None, 0);
        for rule in &self.rules {
            if rule.value.test(file)? {
                hits += 1;
                match first {
                    None => first = Some(rule.relationship),
                    Some(_) if self.strategy == Strategy::Each => {
                        _ = file.copy(rule.relationship).set(self.route, &rule.name)
                    }
                    Some(_) => {}
                }
            }
        }
        let to = match self.strategy {
            Strategy::Each if let Some(first) = first => first,
            Strategy::All if hits == self.rules.len() => self.matched,
            Strategy::Any if hits > 0 => self.matched,
            _ => self.unmatched,
        };
        file.set(self.route, cx.relationship_name(to));
        Ok(to)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use penstock_api::{Entry, Event, Runner, Setup};

    const RULES: [(&str, &str); 2] = [("big", "${n:gt(10)}"), ("even", "${n:mod(2):equals(0)}")];

    fn run(strategy: &str) -> Runner {
        let mut runner = Runner::processor::<RouteOnAttribute>(&[RULES[0], RULES[1], ("Routing Strategy", strategy)]);
        for n in ["1", "2", "12"] {
            runner.enqueue(n, &[("n", n)]);
        }
        runner.run();
        runner
    }

    #[test]
    fn copies_a_flowfile_to_each_rule_that_it_meets() {
        let mut runner = run("Route to Property name");
        assert_eq!(
            [runner.texts("big"), runner.texts("even"), runner.texts("unmatched")],
            [vec!["12"], vec!["2", "12"], vec!["1"]]
        );
        let (original, copy) = (runner.file("big", 0), runner.file("even", 1));
        assert_eq!(
            (original.get("RouteOnAttribute.Route"), copy.get("RouteOnAttribute.Route")),
            (Some("big"), Some("even"))
        );
        assert_eq!(original.get("filename"), copy.get("filename"));
        assert_ne!(original.get("uuid"), copy.get("uuid"));
        let events: Vec<Event> = runner.events().into_iter().map(|event| event.0).collect();
        assert_eq!(events, [Event::Route, Event::Route, Event::Route, Event::Clone]);
    }

    #[test]
    fn matches_all_or_any() {
        assert_eq!(run("Route to 'matched' if all match").texts("matched"), ["12"]);
        assert_eq!(run("Route to 'match' if any matches").texts("matched"), ["2", "12"]);
    }

    #[test]
    fn a_rule_must_be_a_condition() {
        let problems =
            Setup::new(Entry::processor::<RouteOnAttribute>(), &[("a", "${n}"), ("b", "${n:gtt(1)}")]).problems();
        assert!(problems[0].contains("true or false") && problems[1].contains("did you mean"), "{problems:?}");
    }
}
