//! A flow's plan as one case runs it: with its sources silent, its sinks stood in for, and watchers on its routes.

use super::doubles::{self, StandIn};
use super::judge::{Expected, Watch};
use crate::stateless::Message;
use async_channel::Sender;
use penstock_api::{Relationship, did_you_mean};
use penstock_engine::{ComponentPlan, Plan, Schedule};
use penstock_flow::cases::{self, Case, Content, Sample};
use penstock_flow::{Compiled, Kind, Parts, Problem, Text};
use std::collections::HashMap;
use std::path::Path;
use std::time::Duration;

pub struct Stage {
    pub plan: Plan,
    /// One for each input of the case.
    pub inputs: Vec<(Feed, (Relationship, Message))>,
    pub watches: Vec<Watch>,
    pub stood_in: Vec<String>,
}

type Feed = Sender<(Relationship, Message)>;

/// Where a case is at fault, and how.
pub type Fault = (Text, String);

impl Stage {
    pub fn set(compiled: Compiled, case: &Case, directory: &Path) -> Result<Stage, Problem> {
        let mut plan = compiled.plan.expect("it has no problems");
        let groups: Vec<_> = plan.components.extract_if(.., |component| component.stateless.is_some()).collect();
        let (own, mut stage) =
            (plan.components.len(), Stage { plan, inputs: vec![], watches: vec![], stood_in: vec![] });
        let outcome = (stage.stand_in(&compiled.parts, case, directory))
            .and_then(|()| stage.feed(case, directory))
            .and_then(|()| stage.watch(case, directory));
        outcome.map_err(|(at, message)| Problem::new(&case.name, Kind::Invalid, message, at.at))?;
        for (mut group, place) in groups.into_iter().zip(own..) {
            let mut settings = group.stateless.take().expect("it is a stateless group");
            let is_added = |member: &usize| stage.plan.components[*member].enclosure == Some(place);
            settings.members.extend((own..stage.plan.components.len()).filter(is_added));
            settings.dormant.clone_from(&settings.members);
            group.stateless = Some(settings);
            stage.plan.components.push(ComponentPlan { enclosure: None, ..group });
        }
        // Each group has moved behind what was added, which its members must follow.
        let first = stage.plan.components.iter().position(|it| it.stateless.is_some()).unwrap_or(own);
        stage.plan.components.iter_mut().flat_map(|it| &mut it.enclosure).for_each(|group| *group += first - own);
        Ok(stage)
    }

    fn stand_in(&mut self, parts: &Parts, case: &Case, directory: &Path) -> Result<(), Fault> {
        let real = case.real.iter().map(|name| self.find(name)).collect::<Result<Vec<_>, _>>()?;
        let given = case.stand_ins.iter().map(|(name, stand_in)| Ok((self.find(name)?, stand_in)));
        let given = given.collect::<Result<HashMap<usize, &cases::StandIn>, Fault>>()?;
        for place in (0..self.plan.components.len()).filter(|place| !real.contains(place)) {
            let is_fed = self.plan.connections.iter().any(|it| it.destination == place && it.source != place);
            let leads_on = self.plan.connections.iter().any(|it| it.source == place);
            let component = &self.plan.components[place];
            let is_remote = component.type_name.starts_with("Remote") || component.type_name.starts_with("Public");
            let is_outlet = component.type_name == "OutputPort" && !leads_on && component.behaviour.is_none();
            let reaches_out = component.behaviour.is_some() && parts.reaches_out(&component.id);
            // A source's schedule and its sockets have no part in a case.
            if !is_fed && parts.fingerprint(&component.id).is_some() {
                self.plan.components[place].behaviour = None;
            }
            if given.contains_key(&place) || reaches_out && is_fed || (is_remote && is_fed) || is_outlet {
                let usual = self.plan.components[place].relationships.iter().position(|name| name == "success");
                let named = given.get(&place).and_then(|it| it.relationship.as_ref());
                let named = named.map(|name| self.relationship(place, name, name)).transpose()?;
                let sample = given.get(&place).map(|it| it.sample.clone()).unwrap_or_default();
                let to = named.or(usual.map(|place| Relationship(place as u16))).unwrap_or(Relationship::REMOVE);
                let stand_in = StandIn { to, content: bytes(&sample, directory)?, attributes: sample.attributes };
                let component = &mut self.plan.components[place];
                (component.behaviour, component.schedule) =
                    (Some(stand_in.behaviour()), Schedule::Timer(Duration::ZERO));
                self.stood_in.push(component.name.clone());
            }
        }
        Ok(())
    }

    fn feed(&mut self, case: &Case, directory: &Path) -> Result<(), Fault> {
        let mut feeds: HashMap<(usize, bool), Feed> = HashMap::new();
        for input in &case.inputs {
            let (place, relationship) = match input.is_from_relationship {
                true => self.outlet(&input.place)?,
                false => (self.find(&input.place)?, Relationship(0)),
            };
            let feed = feeds.entry((place, input.is_from_relationship)).or_insert_with(|| {
                let (feed, messages) = async_channel::unbounded();
                self.add_feeder(place, input.is_from_relationship, doubles::feeder(messages));
                feed
            });
            let attributes = input.sample.attributes.iter().filter_map(|it| Some((it.0.clone(), it.1.clone()?)));
            let message = Message {
                attributes: attributes.collect(),
                content: bytes(&input.sample, directory)?.unwrap_or_default(),
            };
            self.inputs.push((feed.clone(), (relationship, message)));
        }
        Ok(())
    }

    /// One that speaks for a component has the same relationships, and its connections again.
    fn add_feeder(&mut self, place: usize, speaks_for_it: bool, behaviour: penstock_engine::Behaviour) {
        let subject = self.plan.components[place].clone();
        let mut plan = ComponentPlan::new(&format!("(input {})", self.plan.components.len()), &[""], Some(behaviour));
        if !speaks_for_it {
            let feeder = self.plan.add(plan);
            self.plan.connect(feeder, Relationship(0), place);
            return;
        }
        (plan.relationships, plan.enclosure) = (subject.relationships, self.inner_enclosure(place));
        plan.name = format!("{}{SPOKEN_FOR}", subject.name);
        let feeder = self.plan.add(plan);
        for mut connection in Vec::from_iter(self.plan.connections.iter().filter(|it| it.source == place).cloned()) {
            (connection.id, connection.source) = (format!("{feeder}/{}", connection.id), feeder);
            self.plan.connections.push(connection);
        }
    }

    fn watch(&mut self, case: &Case, directory: &Path) -> Result<(), Fault> {
        let connections = self.plan.connections.clone();
        for (name, samples) in &case.expected {
            let outlets: Vec<(usize, Relationship)> = match self.find(name) {
                Ok(place) => {
                    let incoming = connections.iter().filter(|it| it.destination == place && it.source != place);
                    incoming
                        .flat_map(|it| it.relationships.iter().map(|relationship| (it.source, *relationship)))
                        .collect()
                }
                Err(_) => {
                    let (place, relationship) = self.outlet(name)?;
                    let double = format!("{}{SPOKEN_FOR}", self.plan.components[place].name);
                    let feeder = self.plan.components.iter().position(|it| it.name == double);
                    feeder.into_iter().chain([place]).map(|place| (place, relationship)).collect()
                }
            };
            let (keep, seen) = async_channel::unbounded();
            for (place, relationship) in outlets {
                let name = format!("(watcher {})", self.plan.components.len());
                let plan = ComponentPlan::new(&name, &[], Some(doubles::collector(keep.clone())));
                let collector = self.plan.add(ComponentPlan { enclosure: self.inner_enclosure(place), ..plan });
                self.plan.connect(place, relationship, collector).max_count = u64::MAX;
            }
            let expected = samples.iter().map(|sample| Expected::new(sample, bytes(sample, directory)?));
            self.watches.push(Watch { place: name.to_string(), expected: expected.collect::<Result<_, _>>()?, seen });
        }
        Ok(())
    }

    /// The stateless group in which a component's connections stay.
    fn inner_enclosure(&self, place: usize) -> Option<usize> {
        let component = &self.plan.components[place];
        let is_inside = |it: &penstock_engine::ConnectionPlan| self.plan.components[it.destination].enclosure.is_some();
        let leaves = component.type_name == "OutputPort"
            && !self.plan.connections.iter().any(|it| it.source == place && is_inside(it));
        component.enclosure.filter(|_| !leaves)
    }

    /// By its path, or by its id.
    fn find(&self, name: &Text) -> Result<usize, Fault> {
        let all = &self.plan.components;
        let places = Vec::from_iter((0..all.len()).filter(|place| all[*place].name == name.value));
        match (all.iter().position(|it| it.id == name.value), &places[..]) {
            (Some(place), _) | (None, &[place]) => Ok(place),
            (None, []) => {
                let advice = did_you_mean(name, all.iter().map(|it| it.name.as_str()));
                Err((name.clone(), format!("there is no component `{name}`{advice}")))
            }
            _ => Err((name.clone(), format!("several components are called `{name}`; give the id of one"))),
        }
    }

    /// Such as `Group/Receive/success`, or a port or a funnel by itself.
    fn outlet(&self, name: &Text) -> Result<(usize, Relationship), Fault> {
        let (place, relationship) = match (self.find(name), name.rsplit_once('/')) {
            (Err(_), Some((component, relationship))) => (self.find(&Text::new(component, name.at))?, relationship),
            (whole, _) => (whole?, ""),
        };
        Ok((place, self.relationship(place, relationship, name)?))
    }

    fn relationship(&self, place: usize, name: &str, at: &Text) -> Result<Relationship, Fault> {
        let ComponentPlan { name: owner, relationships, .. } = &self.plan.components[place];
        let missing = || (at.clone(), format!("name a relationship of `{owner}`: {}", relationships.join(", ")));
        relationships.iter().position(|own| own == name).map(|place| Relationship(place as u16)).ok_or_else(missing)
    }
}

const SPOKEN_FOR: &str = " (as the case has it)";

fn bytes(sample: &Sample, directory: &Path) -> Result<Option<Vec<u8>>, Fault> {
    match &sample.content {
        Some(Content::Text(text)) => Ok(Some(text.as_bytes().into())),
        Some(Content::File(name)) => {
            let read = std::fs::read(directory.join(name.as_str()));
            read.map(Some).map_err(|error| (name.clone(), format!("cannot read {name}: {error}")))
        }
        _ => Ok(None),
    }
}
