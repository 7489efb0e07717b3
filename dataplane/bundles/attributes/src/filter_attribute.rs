use penstock_api::{Choice, Component, Context, Expr, FlowFile, List, Pattern, Processor, Relationship, Result};

/// Removes the attributes that you name, or all but those. `uuid` always stays.
#[derive(Component)]
#[component(nifi = "org.apache.nifi.processors.standard.FilterAttribute")]
pub struct FilterAttribute {
    /// What becomes of the attributes that are named.
    #[property("Filter Mode", default = "Retain")]
    mode: Mode,
    /// How they are named.
    #[property("Attribute Matching Strategy", default = "Enumerate attributes")]
    matching: Matching,
    /// Their names, between commas.
    #[property("Filtered Attributes", when = matching == Matching::List, required)]
    names: Option<Expr<List>>,
    /// What their whole names match.
    #[property("Filtered Attributes Pattern", when = matching == Matching::Pattern, required)]
    pattern: Option<Expr<Pattern>>,
    /// Every FlowFile.
    success: Relationship,
}

#[derive(Choice, Clone, Copy, PartialEq)]
enum Mode {
    /// Only they stay.
    Retain,
    /// They are removed.
    Remove,
}

#[derive(Choice, Clone, Copy, PartialEq)]
enum Matching {
    /// By a list.
    #[choice("Enumerate attributes")]
    List,
    /// By a regular expression.
    #[choice("Use regular expression")]
    Pattern,
}

impl Processor for FilterAttribute {
    async fn process(&self, file: &mut FlowFile, _: &Context) -> Result<Relationship> {
        let unwanted = match (self.matching, &self.names, &self.pattern) {
            (Matching::List, Some(names), _) => {
                let names = match names.constant() {
                    Some(names) => names,
                    None => &names.eval(file)?,
                };
                self.unwanted(file, |name| Ok(names.iter().any(|listed| listed == name)))?
            }
            (_, _, pattern) => {
                let pattern = pattern.as_ref().expect("the strategy requires it").eval(file)?;
                self.unwanted(file, |name| Ok(pattern.matches(name)?))?
            }
        };
        unwanted.iter().for_each(|name| _ = file.remove(name));
        Ok(self.success)
    }
}

impl FilterAttribute {
    fn unwanted(&self, file: &FlowFile, is_named: impl Fn(&str) -> Result<bool>) -> Result<Vec<String>> {
        let mut unwanted = vec![];
        for name in file.attributes().into_keys() {
            unwanted.extend((is_named(name)? == (self.mode == Mode::Remove)).then(|| name.to_owned()));
        }
        Ok(unwanted)
    }
}
