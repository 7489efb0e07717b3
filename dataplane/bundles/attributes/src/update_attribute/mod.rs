mod actions;
mod editor;
mod rules;
mod variables;

pub use editor::EDITOR;

use crate::batch;
use actions::{Action, Values};
use penstock_api::{
    Attribute, Choice, Component, Context, Dynamic, Expr, Fault, FlowFile, Pattern, Placement, Processor, Relationship,
    Result,
};
use rules::{Criteria, Rule};
use std::cell::RefCell;
use variables::{Stateful, Variables};

/// Sets and deletes attributes, always or by the rules of NiFi's "Advanced" page.
///
/// A rule whose conditions all hold adds its actions to the properties, and wins over those for the same attribute.
/// If several rules hold, `USE_CLONE` makes a FlowFile for each, and `USE_ORIGINAL` applies them all, the last winning.
#[derive(Component)]
#[component(
    nifi = "org.apache.nifi.processors.attributes.UpdateAttribute",
    placement_by = Self::place,
    check = Self::prepare
)]
#[tuning("Cache Value Lookup Cache Size", was = "canonical-value-lookup-cache-size", unless = "100")]
pub struct UpdateAttribute {
    /// Attributes that the FlowFile came with are deleted if their whole name matches this, even if they are also set.
    #[property("Delete Attributes Expression")]
    delete: Option<Expr<Pattern>>,
    /// Whether the values that it sets are remembered for the next FlowFile.
    #[property("Store State", default = "Do not store state")]
    store: Store,
    /// What `getStateValue` gives for an attribute that has not been set yet.
    #[property("Stateful Variables Initial Value", when = store == Store::Local, required)]
    initial: Option<String>,
    /// An attribute to set. Every value is worked out from the attributes that the FlowFile came with.
    #[dynamic]
    updates: Dynamic<Expr>,
    /// The rules.
    #[annotation]
    criteria: Option<Criteria>,
    /// Every FlowFile.
    success: Relationship,
    /// Nothing goes here, since state commits with the FlowFile.
    #[relationship("set state fail", optional, when = store == Store::Local)]
    _state_failure: Relationship,
    /// The name of the last rule that was applied.
    #[writes("UpdateAttribute.matchedRule")]
    matched: Attribute,
    #[state]
    actions: Vec<Action>,
    #[state]
    values: RefCell<Values>,
}

#[derive(Choice, Clone, Copy, PartialEq)]
enum Store {
    /// No.
    #[choice("Do not store state")]
    Nothing,
    /// Yes: `getStateValue` reads them. The processor then runs on one shard.
    #[choice("Store state locally")]
    Local,
}

/// Variables, and their new values.
type Changes<'a> = Vec<(&'a str, String)>;

impl Processor for UpdateAttribute {
    /// State needs sessions, so with it this is the processor's whole life, and `process` is never reached.
    async fn start(&mut self, cx: &Context) -> Result<()> {
        let Some(initial) = &self.initial else { return Ok(()) };
        let actions = self.actions.iter().chain(self.rules().iter().flat_map(|rule| &rule.actions));
        let mut variables = Variables::load(cx, actions.map(|action| &*action.name), initial);
        while let Some(mut session) = cx.input(None).await {
            for _ in 0..batch::size(cx, 1) {
                let Some(mut file) = session.take() else { break };
                let outcome = self.update(&mut file, Some(&variables)).map(|changes| variables.update(changes));
                session.conclude(file, outcome.map(|()| self.success));
                cx.breathe().await;
            }
            variables.save(cx, &mut session)?;
            session.commit().await?;
        }
        Ok(())
    }

    async fn process(&self, file: &mut FlowFile, _: &Context) -> Result<Relationship> {
        if self.criteria.is_some() || self.delete.is_some() {
            return self.update(file, None).map(|_| self.success);
        }
        let values = &mut *self.values.borrow_mut();
        values.work_out(self.actions.iter(), file)?;
        self.actions.iter().zip(values.iter()).for_each(|(action, value)| action.set(file, value));
        Ok(self.success)
    }
}

impl UpdateAttribute {
    fn prepare(&mut self) -> Result<(), Fault> {
        self.actions = self.updates.drain(..).map(|(name, value)| Action::new(name, value)).collect();
        self.criteria.take_if(|criteria| criteria.rules.is_empty());
        Ok(())
    }

    fn place(&self) -> Placement {
        if self.store == Store::Local { Placement::OneShard } else { Placement::EveryShard }
    }

    fn rules(&self) -> &[Rule] {
        self.criteria.as_ref().map_or(&[], |criteria| &criteria.rules)
    }

    fn update(&self, file: &mut FlowFile, variables: Option<&Variables>) -> Result<Changes<'_>> {
        let (mut met, mut changes) = (vec![], vec![]);
        for rule in self.rules() {
            met.extend(rule.is_met(&Stateful(file, variables))?.then_some(rule));
        }
        if met.len() > 1 && self.criteria.as_ref().is_some_and(|criteria| criteria.copies) {
            for rule in met.drain(1..) {
                self.apply(file.copy(self.success), &[rule], variables, &mut changes)?;
            }
        }
        self.apply(file, &met, variables, &mut changes)?;
        Ok(changes)
    }

    fn apply<'a>(
        &'a self,
        file: &mut FlowFile,
        rules: &[&'a Rule],
        variables: Option<&Variables>,
        changes: &mut Changes<'a>,
    ) -> Result<()> {
        let mut actions: Vec<&Action> = self.actions.iter().collect();
        for action in rules.iter().flat_map(|rule| &rule.actions) {
            actions.retain(|earlier| earlier.name != action.name);
            actions.push(action);
        }
        let mut deleted = vec![];
        if let Some(pattern) = rules.iter().rev().find_map(|rule| rule.delete.as_ref()).or(self.delete.as_ref()) {
            let pattern = pattern.eval(file)?;
            for name in file.attributes().into_keys() {
                deleted.extend(pattern.matches(name)?.then(|| name.to_owned()));
            }
        }
        let values = &mut *self.values.borrow_mut();
        values.work_out(actions.iter().copied(), &Stateful(file, variables))?;
        for (action, value) in actions.into_iter().zip(values.iter()) {
            action.set(file, value);
            changes.extend(variables.map(|_| (&*action.name, value.to_owned())));
        }
        if let Some(rule) = rules.last() {
            file.set(self.matched, &rule.name);
        }
        deleted.iter().for_each(|name| _ = file.remove(name));
        Ok(())
    }
}
