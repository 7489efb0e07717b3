//! What differs between two flows in what they do, whatever their formats, ids and spellings.

use crate::model::{ContentStorage, Extension, Flow, Group, Parameter, QueueLimits, Schedule, Text, path};
use crate::{Change, Element, Role, diff, scopes};
use penstock_api::{DataSize, FromText, Registry, ValueKind};
use std::collections::{HashMap, HashSet};
use std::time::Duration;

/// What else counts, besides what the components do.
#[derive(Clone, Copy, Default)]
pub struct Aspects {
    /// Positions, bends, labels and comments.
    pub layout: bool,
    pub parameters: bool,
}

/// A change, with the id of its element in the first flow that has it. [`Change::id`] is the element's path.
pub type Found = (String, Change);

/// Elements are the same if their ids are, or else their paths.
pub fn compare(before: &Flow, after: &Flow, registry: &Registry, aspects: Aspects) -> Vec<Found> {
    let [mut before, mut after] = [before, after].map(|flow| plain(flow.clone(), registry, aspects));
    let (old, mut new) = (paths(&before), paths(&after));
    // One that was renamed or moved keeps the path that it had, so that what refers to it is no change.
    let taken: HashSet<&String> = new.keys().filter_map(|id| old.get(id)).collect();
    for (id, path) in &mut new {
        match old.get(id) {
            Some(known) => path.clone_from(known),
            None if taken.contains(path) => path.push_str(" (new)"),
            None => {}
        }
    }
    let mut ids = HashMap::new();
    for (flow, paths) in [(&mut after, &new), (&mut before, &old)] {
        let mut paths = paths.clone();
        paths.extend(connection_paths(flow, &paths));
        flow.rename_ids(registry, &|id| paths[id].clone());
        ids.extend(paths.into_iter().map(|(id, path)| (path, id)));
    }
    diff(&before, &after, registry).into_iter().map(|change| (ids[&change.id].clone(), change)).collect()
}

/// By id, for all but connections. Those that would share a path are numbered.
fn paths(flow: &Flow) -> HashMap<String, String> {
    let (mut paths, mut seen) = (HashMap::<String, String>::new(), Seen::default());
    for (_, element, parent) in flow.elements().into_iter().filter(|it| it.1.role() != Role::Connection) {
        let name = match element {
            Element::Funnel(_) => "(funnel)",
            Element::Label(_) => "(label)",
            _ => element.name(),
        };
        let own = parent.map_or("/".into(), |parent| path(paths[parent].trim_start_matches('/'), name));
        paths.insert(element.id().into(), seen.number(own));
    }
    paths
}

fn connection_paths(flow: &Flow, paths: &HashMap<String, String>) -> Vec<(String, String)> {
    let (connections, mut seen) = (flow.root.descendants().into_iter().flat_map(|it| &it.connections), Seen::default());
    let own = connections.map(|it| {
        let relationships = Vec::from_iter(it.relationships.iter().map(Text::as_str)).join(",");
        let path = format!("{} -{relationships}-> {}", paths[it.source.as_str()], paths[it.destination.as_str()]);
        (it.id.to_string(), seen.number(path))
    });
    own.collect()
}

#[derive(Default)]
struct Seen(HashMap<String, usize>);

impl Seen {
    fn number(&mut self, path: String) -> String {
        match *self.0.entry(path.clone()).and_modify(|count| *count += 1).or_insert(1) {
            1 => path,
            count => format!("{path} ({count})"),
        }
    }
}

/// The flow with one spelling for each meaning.
fn plain(mut flow: Flow, registry: &Registry, aspects: Aspects) -> Flow {
    flow.identify();
    let (mut parameters, mut services) = (HashMap::new(), HashMap::new());
    let scopes = scopes(&flow, &[]).0;
    for scope in &scopes {
        let own = scope.lookup.parameters().map(|(name, value)| Parameter {
            name: name.into(),
            value: value.map(Into::into),
            sensitive: scope.lookup.is_sensitive(name),
            ..Parameter::default()
        });
        let inherits =
            scope.parent.is_some_and(|parent| scopes[parent].lookup.parameters().eq(scope.lookup.parameters()));
        let declares = aspects.parameters && !inherits;
        parameters.insert(scope.group.identity.id.to_string(), Vec::from_iter(own.filter(|_| declares)));
        for value in scope.group.extensions().flat_map(|it| &it.1.properties).flat_map(|it| &it.value) {
            let key = (scope.group.identity.id.to_string(), value.to_string());
            services.extend(scope.service(value).map(|service| (key, service.identity.id.clone())));
        }
    }
    drop(scopes);
    (flow.contexts, flow.root.identity.name) = (vec![], Text::default());
    flow.root.each_mut(&mut |group| {
        let id = group.identity.id.to_string();
        (group.context, group.parameters, group.versioning) = (None, parameters.remove(&id).unwrap_or_default(), None);
        for extension in group.extensions_mut() {
            respell(extension, registry, &|name| services.get(&(id.clone(), name.to_owned())).cloned());
        }
        respell_settings(group);
        if !aspects.layout {
            forget_layout(group);
        }
    });
    flow
}

fn respell(extension: &mut Extension, registry: &Registry, service: &dyn Fn(&str) -> Option<Text>) {
    let entry = extension.entry(registry);
    if let Some(entry) = entry {
        extension.migrate_to(entry, registry);
        let home = registry.home(entry).filter(|bundle| !bundle.is_built_in());
        (extension.type_name, extension.bundle) = (entry.spec.name.into(), home.map(|it| it.coordinates().into()));
    }
    extension.properties.retain_mut(|property| {
        let (Some(value), Some(entry)) = (&mut property.value, entry) else { return property.value.is_some() };
        let Some(declared) = entry.spec.property(&property.name) else {
            let is_its = |it: &&penstock_api::InertSpec| {
                it.name == property.name.value || it.was.contains(&&*property.name.value)
            };
            return entry
                .spec
                .inert
                .iter()
                .find(is_its)
                .is_none_or(|it| it.is_refused && !it.unless.contains(&value.as_str()));
        };
        let spelled = |text: &str| match declared.value.kind {
            ValueKind::Service => service(text).map(|id| id.value),
            ValueKind::Boolean => Some(text.trim().to_ascii_lowercase()),
            ValueKind::Duration => time(text),
            ValueKind::DataSize => size(text),
            kind @ ValueKind::Choice(choices) => kind.choose(text).ok().map(|place| choices[place].value.into()),
            _ => None,
        };
        value.value = spelled(value).unwrap_or(value.value.clone());
        declared.default.is_none_or(|default| spelled(default).as_deref().unwrap_or(default) != value.value)
    });
}

fn respell_settings(group: &mut Group) {
    let set =
        |text: &mut Text, spelled: fn(&str) -> Option<String>| text.value = spelled(text).unwrap_or(text.value.clone());
    // They only say what a new connection gets.
    group.connection_defaults = QueueLimits::default();
    if group.stateless.content == ContentStorage::Repository {
        group.stateless.content = ContentStorage::Inherited;
    }
    set(&mut group.stateless.timeout, time);
    for connection in &mut group.connections {
        connection.relationships.sort_by(|a, b| a.value.cmp(&b.value));
        set(&mut connection.limits.expiration, time);
        set(&mut connection.limits.back_pressure_size, size);
    }
    for processor in &mut group.processors {
        // It is only a hint.
        processor.run_duration = crate::model::Processor::default().run_duration;
        let period = if let Schedule::Timer(period) = &mut processor.schedule { Some(period) } else { None };
        period.into_iter().chain([&mut processor.penalty, &mut processor.yield_duration]).for_each(|it| set(it, time));
    }
}

fn forget_layout(group: &mut Group) {
    group.labels.clear();
    group.connections.iter_mut().for_each(|connection| (connection.bends, connection.name) = (vec![], None));
    let remote = group.remote_groups.iter_mut().flat_map(|it| {
        it.input_ports.iter_mut().chain(&mut it.output_ports).map(|port| &mut port.identity).chain([&mut it.identity])
    });
    let identities = (group.processors.iter_mut().map(|it| &mut it.identity))
        .chain(group.services.iter_mut().map(|it| &mut it.identity))
        .chain(group.input_ports.iter_mut().chain(&mut group.output_ports).map(|it| &mut it.identity))
        .chain(group.reporting_tasks.iter_mut().map(|it| &mut it.identity));
    for identity in identities.chain(remote).chain(&mut group.funnels).chain([&mut group.identity]) {
        (identity.position, identity.comments) = (None, None);
    }
}

fn time(text: &str) -> Option<String> {
    const UNITS: [(u128, &str); 5] =
        [(3_600_000_000_000, "hour"), (60_000_000_000, "min"), (1_000_000_000, "sec"), (1_000_000, "ms"), (1, "ns")];
    let nanos = Duration::from_text(text).ok()?.as_nanos();
    Some(if nanos == 0 { "0 sec".into() } else { in_largest_unit(nanos, &UNITS) })
}

fn size(text: &str) -> Option<String> {
    let bytes = DataSize::from_text(text).ok()?.0;
    Some(in_largest_unit(bytes.into(), &[(1 << 30, "GB"), (1 << 20, "MB"), (1 << 10, "KB"), (1, "B")]))
}

fn in_largest_unit(amount: u128, units: &[(u128, &str)]) -> String {
    let (each, name) = units.iter().find(|unit| amount.is_multiple_of(unit.0)).expect("the last unit is 1");
    format!("{} {name}", amount / each)
}
