//! One version of the running flow, with all that a request wants to look up in it. It never changes.

use super::Setup;
use super::saved::Saved;
use crate::samples::Figures;
use penstock_api::ValueKind;
use penstock_engine::Layout;
use penstock_flow::model::{Connection, Group, LoadBalance, path};
use penstock_flow::parameters::references;
use penstock_flow::{Address, Element, Flow, Parts, Problem, Role, scopes};
use penstock_remote::as_uuid;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

pub struct Snapshot {
    pub flow: Flow,
    pub saved: Saved,
    pub parts: Parts,
    pub layout: Arc<Layout>,
    /// Parents first.
    rows: Vec<Row>,
    /// By the flow's id, and by the API's.
    places: HashMap<String, usize>,
}

/// An element of a snapshot.
#[derive(Clone, Copy)]
pub struct Item<'s> {
    pub snapshot: &'s Snapshot,
    pub element: Element<'s>,
    row: &'s Row,
}

/// What it is set to do, whether or not it can.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RunState {
    Running,
    Stopped,
    Disabled,
}

#[derive(Clone, Default, serde::Serialize, serde::Deserialize)]
pub struct Revision {
    pub version: u64,
    pub client: Option<String>,
    pub modifier: Option<String>,
}

/// Numbers are places in [`Snapshot::rows`].
struct Row {
    id: String,
    address: Address,
    parent: Option<usize>,
    children: Vec<usize>,
    /// The connections that end at it, on either side.
    connections: Vec<usize>,
    /// The service that each of its properties names.
    services: Vec<(String, usize)>,
    /// A digest of the parameters that it uses.
    values: u64,
    problems: Vec<String>,
    revision: Revision,
    /// In the plan, among the components or the connections.
    planned: Option<usize>,
}

impl Snapshot {
    /// It has no problems, revisions or layout yet.
    pub(super) fn unbuilt(saved: Saved, flow: Flow, parts: Parts, setup: &Setup) -> Snapshot {
        let (mut rows, mut places) = (Vec::<Row>::new(), HashMap::new());
        let elements = flow.elements();
        for (place, (address, element, parent)) in elements.iter().enumerate() {
            let (id, parent) = (as_uuid(element.id()), parent.and_then(|parent| places.get(parent).copied()));
            places.extend([(element.id().to_owned(), place), (id.clone(), place)]);
            parent.into_iter().for_each(|parent: usize| rows[parent].children.push(place));
            let (children, connections, services, problems) = Default::default();
            let (address, revision, values, planned) = (address.clone(), Revision::default(), 0, None);
            rows.push(Row {
                id,
                address,
                parent,
                children,
                connections,
                services,
                values,
                problems,
                revision,
                planned,
            });
        }
        for (place, (_, element, _)) in elements.iter().enumerate() {
            if let Element::Connection(Connection { source, destination, .. }) = element {
                let ends = BTreeSet::from([source, destination].map(|end| places[end.as_str()]));
                ends.into_iter().for_each(|end| rows[end].connections.push(place));
            }
        }
        for scope in scopes(&flow, &setup.overrides).0 {
            for (identity, extension, _) in scope.group.extensions() {
                let (row, mut hasher) = (&mut rows[places[identity.id.as_str()]], DefaultHasher::new());
                let used = extension.texts().flat_map(|text| references(text));
                used.for_each(|name| scope.lookup.get(name).ok().hash(&mut hasher));
                row.values = hasher.finish();
                let spec = extension.spec(&setup.registry);
                row.services.extend(extension.properties.iter().filter_map(|property| {
                    spec?.property(&property.name).filter(|it| matches!(it.value.kind, ValueKind::Service))?;
                    let service = scope.service(&scope.lookup.substitute(property.value.as_ref()?).ok()??)?;
                    Some((property.name.to_string(), places[service.identity.id.as_str()]))
                }));
            }
        }
        Snapshot { flow, saved, parts, layout: Arc::default(), rows, places }
    }

    /// Takes what came of its compilation, and forgets stopped components that are gone.
    pub(super) fn settle(&mut self, parts: Parts, problems: Vec<Problem>) {
        self.parts = parts;
        for problem in problems {
            let place = problem.id.and_then(|id| self.places.get(&id).copied());
            place.into_iter().for_each(|place| self.rows[place].problems.push(problem.message.clone()));
        }
        let mut stopped = std::mem::take(&mut self.saved.stopped);
        stopped.retain(|id| self.get(id).is_some_and(|item| item.can_be_stopped() && item.element.is_enabled()));
        self.saved.stopped = stopped;
    }

    /// Carries the revisions over, and raises those of what was touched.
    pub(super) fn revise(
        &mut self,
        before: &Snapshot,
        mut touched: BTreeSet<String>,
        subject: Option<(String, Option<String>)>,
        user: &str,
    ) {
        for row in &mut self.rows {
            row.revision = before.get(&row.id).map(|was| was.revision().clone()).unwrap_or_default();
        }
        touched.extend(subject.as_ref().map(|subject| subject.0.clone()));
        for (id, place) in touched.iter().filter_map(|id| Some((id, *self.places.get(id)?))) {
            let revision = &mut self.rows[place].revision;
            let client = subject.as_ref().filter(|subject| subject.0 == *id).and_then(|subject| subject.1.clone());
            *revision = Revision { version: revision.version + 1, client, modifier: Some(user.into()) };
        }
    }

    pub fn revisions(&self) -> BTreeMap<String, Revision> {
        self.rows
            .iter()
            .filter(|row| row.revision.version > 0)
            .map(|row| (row.id.clone(), row.revision.clone()))
            .collect()
    }

    pub fn set_revisions(&mut self, revisions: &BTreeMap<String, Revision>) {
        self.rows.iter_mut().for_each(|row| row.revision = revisions.get(&row.id).cloned().unwrap_or_default());
    }

    pub(super) fn attach(&mut self, layout: Arc<Layout>) {
        let components = layout.plan.components.iter().map(|it| &it.id).enumerate();
        for (planned, id) in components.chain(layout.plan.connections.iter().map(|it| &it.id).enumerate()) {
            self.places.get(id).into_iter().for_each(|place| self.rows[*place].planned = Some(planned));
        }
        self.layout = layout;
    }

    /// By the API's id or the flow's own.
    pub fn get(&self, id: &str) -> Option<Item<'_>> {
        self.places.get(id).map(|place| self.item(*place))
    }

    pub fn root(&self) -> Item<'_> {
        self.item(self.flow.contexts.len())
    }

    pub fn context(&self, name: &str) -> Option<Item<'_>> {
        self.flow.contexts.iter().position(|context| context.name == name).map(|place| self.item(place))
    }

    pub fn items(&self) -> impl Iterator<Item = Item<'_>> {
        (0..self.rows.len()).map(|place| self.item(place))
    }

    pub fn held_up(&self) -> impl Iterator<Item = Item<'_>> {
        self.items().filter(|item| item.is_held_up())
    }

    fn item(&self, place: usize) -> Item<'_> {
        let row = &self.rows[place];
        Item { snapshot: self, element: self.flow.at(&row.address), row }
    }
}

impl<'s> Item<'s> {
    /// The uuid by which the API knows it.
    pub fn id(self) -> &'s str {
        &self.row.id
    }

    /// Its id in the flow.
    pub fn native(self) -> &'s str {
        self.element.id()
    }

    pub fn role(self) -> Role {
        self.row.address.role
    }

    pub fn address(self) -> &'s Address {
        &self.row.address
    }

    /// The group that holds it, or the group that it is.
    pub fn group(self) -> &'s Group {
        self.snapshot.flow.group(&self.row.address.group)
    }

    pub fn parent(self) -> Option<Item<'s>> {
        self.row.parent.map(|place| self.snapshot.item(place))
    }

    /// Itself, and then what holds it, up to the root.
    pub fn lineage(self) -> impl Iterator<Item = Item<'s>> {
        std::iter::successors(Some(self), |item| item.parent())
    }

    pub fn children(self, role: Role) -> impl Iterator<Item = Item<'s>> {
        self.row.children.iter().map(move |place| self.snapshot.item(*place)).filter(move |it| it.role() == role)
    }

    /// All that is in it, at any depth, without itself.
    pub fn contents(self) -> Vec<Item<'s>> {
        let children = self.row.children.iter().map(|place| self.snapshot.item(*place));
        children.flat_map(|child| [child].into_iter().chain(child.contents())).collect()
    }

    /// The names that lead to it, for messages.
    pub fn path(self) -> String {
        if let Some(planned) = self.planned().filter(|_| self.role() == Role::Connection) {
            return self.snapshot.layout.plan.connections[planned].name.clone();
        }
        match (self.ends(), self.parent().filter(|parent| parent.parent().is_some())) {
            (Some([source, destination]), _) => path(&source.path(), &destination.path()),
            (None, parent) => path(&parent.map(Item::path).unwrap_or_default(), self.element.name()),
        }
    }

    /// A connection's source and destination.
    pub fn ends(self) -> Option<[Item<'s>; 2]> {
        let Element::Connection(connection) = self.element else { return None };
        Some([self.snapshot.get(&connection.source)?, self.snapshot.get(&connection.destination)?])
    }

    pub fn connections(self) -> impl Iterator<Item = (Item<'s>, &'s Connection)> {
        let items = self.row.connections.iter().map(move |place| self.snapshot.item(*place));
        items.filter_map(|item| if let Element::Connection(it) = item.element { Some((item, it)) } else { None })
    }

    /// Each with the property that names it.
    pub fn services(self) -> impl Iterator<Item = (&'s str, Item<'s>)> {
        self.row.services.iter().map(move |(property, place)| (property.as_str(), self.snapshot.item(*place)))
    }

    /// The processors and services that name this service.
    pub fn users(self) -> impl Iterator<Item = Item<'s>> {
        self.snapshot.items().filter(move |user| user.services().any(|(_, service)| service.id() == self.id()))
    }

    /// The parameter context of its group, or of the nearest above that has one.
    pub fn context(self) -> Option<Item<'s>> {
        self.snapshot.context(self.lineage().find_map(|item| item.group().context.as_deref())?)
    }

    pub fn values(self) -> u64 {
        self.row.values
    }

    pub fn can_be_stopped(self) -> bool {
        use Role::*;
        matches!(self.role(), Processor | ReportingTask | InputPort | OutputPort | RemoteInput | RemoteOutput)
    }

    pub fn state(self) -> RunState {
        match self.element.is_enabled() {
            false => RunState::Disabled,
            true if self.snapshot.saved.stopped.contains(self.native()) => RunState::Stopped,
            true => RunState::Running,
        }
    }

    /// Whether it is set to run, and cannot.
    pub fn is_held_up(self) -> bool {
        !self.problems().is_empty() && self.state() == RunState::Running
    }

    pub fn problems(self) -> &'s [String] {
        &self.row.problems
    }

    pub fn revision(self) -> &'s Revision {
        &self.row.revision
    }

    /// Its place in the plan, among the components or the connections.
    pub fn planned(self) -> Option<usize> {
        self.row.planned
    }

    /// Since the node started.
    pub fn totals(self) -> Figures {
        let read = if self.role() == Role::Connection { Figures::of_queue } else { Figures::of_component };
        let mut totals = self.planned().map(|place| read(&self.snapshot.layout, place)).unwrap_or_default();
        for held in self.hidden_queues().map(|place| self.snapshot.layout.queue(place)) {
            (totals.queued, totals.queued_bytes) = (totals.queued + held.count, totals.queued_bytes + held.bytes);
        }
        totals
    }

    /// The places in the plan where a connection's FlowFiles wait on their way to another node.
    pub fn hidden_queues(self) -> impl Iterator<Item = usize> {
        let is_spread = |it: &Connection| it.load_balance != LoadBalance::Off || self.snapshot.saved.is_offloading;
        let has_any = matches!(self.element, Element::Connection(it) if is_spread(it));
        has_any.then(|| penstock_remote::cluster::hidden_prefix(self.native())).into_iter().flat_map(move |prefix| {
            let connections = self.snapshot.layout.plan.connections.iter().enumerate();
            connections.filter(move |it| it.1.id.starts_with(&prefix)).map(|it| it.0)
        })
    }
}
