//! Works out which parameters and variables a group sees.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::syntax::{Piece, pieces};
use super::{Lookup, ParameterError, Resolved, ciphertext};
use crate::did_you_mean;
use crate::model::{Flow, Group, Parameter, ParameterContext, Place, Provider, Text};
use crate::problem::Report;

pub struct Contexts<'a> {
    by_name: BTreeMap<&'a str, &'a ParameterContext>,
    overrides: HashMap<&'a str, &'a str>,
    report: &'a Report,
}

impl<'a> Contexts<'a> {
    pub fn new(flow: &'a Flow, overrides: &'a [(String, String)], report: &'a Report) -> Self {
        let groups = flow.root.descendants();
        let declared =
            flow.contexts.iter().flat_map(|c| &c.parameters).chain(groups.iter().flat_map(|g| &g.parameters));
        let variables = groups.iter().flat_map(|group| &group.variables).map(|(name, _)| name.as_str());
        let names: Vec<&str> = declared.map(|parameter| parameter.name.as_str()).chain(variables).collect();
        for (name, _) in overrides.iter().filter(|(name, _)| !names.contains(&name.as_str())) {
            let suggestion = did_you_mean(name, names.iter().copied());
            report.invalid("", Place::default(), format!("--param: the flow has no parameter `{name}`{suggestion}"));
        }
        let contexts = Self {
            by_name: flow.contexts.iter().map(|context| (context.name.as_str(), context)).collect(),
            overrides: overrides.iter().map(|(name, value)| (name.as_str(), value.as_str())).collect(),
            report,
        };
        for context in &flow.contexts {
            contexts.check_inheritance(context);
        }
        contexts
    }

    /// The lookup of the last group in `lineage`, which starts at the root.
    pub fn lookup(&self, lineage: &[&Group], component: &str) -> Lookup {
        if let Some(name) = lineage.last().and_then(|group| group.context.as_ref()) {
            self.check_exists(name, component);
        }
        let mut visible: Vec<(&Parameter, Option<&Provider>)> = Vec::new();
        for group in lineage.iter().rev() {
            visible.extend(group.parameters.iter().map(|parameter| (parameter, None)));
            if let Some(name) = &group.context {
                for context in self.ancestry(std::slice::from_ref(name)) {
                    visible.extend(context.parameters.iter().map(|parameter| (parameter, context.provider.as_ref())));
                }
                break;
            }
        }
        // Collecting keeps the last of each name, so the nearest must come last.
        let direct: BTreeMap<_, _> =
            visible.iter().rev().map(|(p, provider)| (p.name.value.clone(), self.resolve(p, *provider))).collect();
        let parameters = direct.iter().map(|(name, p)| (name.clone(), self.follow_alias(name, p, &direct).clone()));
        let variables = lineage.iter().flat_map(|group| &group.variables).map(|(name, value)| {
            (name.to_string(), self.overrides.get(name.as_str()).copied().unwrap_or(value).to_owned())
        });
        Lookup { parameters: parameters.collect(), variables: variables.collect() }
    }

    fn resolve(&self, parameter: &Parameter, provider: Option<&Provider>) -> Resolved {
        let name = parameter.name.to_string();
        if parameter.sensitive && provider == Some(&Provider::Environment) {
            penstock_api::expression::hide_variable(&name);
        }
        let value = match (self.overrides.get(name.as_str()), parameter.value.as_deref()) {
            (Some(value), _) => Ok(Some((*value).to_owned())),
            (None, Some(value)) if ciphertext(value).is_some() => Err(ParameterError::Encrypted { name }),
            (None, None) if let Some(provider) = provider => {
                provider.fetch(&name).map(Some).map_err(|cause| ParameterError::Unprovided { name, cause })
            }
            (None, None) if parameter.sensitive || parameter.required => Err(ParameterError::Unsupplied { name }),
            (None, value) => Ok(value.map(str::to_owned)),
        };
        Resolved { value, sensitive: parameter.sensitive }
    }

    /// A value in the file that is exactly one reference stands for that parameter, if both are equally sensitive.
    fn follow_alias<'r>(
        &self,
        name: &str,
        parameter: &'r Resolved,
        all: &'r BTreeMap<String, Resolved>,
    ) -> &'r Resolved {
        if let Ok(Some(value)) = &parameter.value
            && !self.overrides.contains_key(name)
            && let [Piece::Reference(target)] = pieces(value)[..]
            && let Some(target) = all.get(target).filter(|target| target.sensitive == parameter.sensitive)
        {
            return target;
        }
        parameter
    }

    /// The named contexts and all that they inherit from, each once, in order of precedence.
    fn ancestry(&self, names: &[Text]) -> Vec<&'a ParameterContext> {
        let mut pending: Vec<&str> = names.iter().rev().map(Text::as_str).collect();
        let (mut seen, mut found) = (HashSet::new(), Vec::new());
        while let Some(name) = pending.pop() {
            if let Some(context) = self.by_name.get(name).filter(|_| seen.insert(name)) {
                found.push(*context);
                pending.extend(context.inherits.iter().rev().map(Text::as_str));
            }
        }
        found
    }

    fn check_inheritance(&self, context: &ParameterContext) {
        let name = &context.name;
        for parent in &context.inherits {
            self.check_exists(parent, name);
        }
        if self.ancestry(&context.inherits).iter().any(|ancestor| ancestor.name == *name) {
            self.report.invalid(name, name.at, format!("the parameter context `{name}` inherits from itself"));
        }
    }

    fn check_exists(&self, name: &Text, component: &str) {
        if !self.by_name.contains_key(name.as_str()) {
            let suggestion = did_you_mean(name, self.by_name.keys().copied());
            self.report.invalid(component, name.at, format!("there is no parameter context `{name}`{suggestion}"));
        }
    }
}
