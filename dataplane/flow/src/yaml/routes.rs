//! Turns the routes of one YAML group into its connections.

use std::collections::BTreeMap;

use super::{DROP, connection_id};
use crate::did_you_mean;
use crate::document::{Entry, Fields, Node, Value};
use crate::model::{Connection, Identity, LoadBalance, Point, QueueLimits, Text};
use crate::problem::Report;

/// Gathers a group's routes and what they may lead to, since a route can name a component further down the file.
pub struct Wiring<'a> {
    report: &'a Report,
    /// Ids by the name that a route uses.
    targets: BTreeMap<String, String>,
    routes: Vec<Route<'a>>,
}

struct Route<'a> {
    component: String,
    source: Text,
    relationship: Option<&'a Text>,
    node: &'a Node,
}

impl<'a> Wiring<'a> {
    pub fn new(report: &'a Report) -> Self {
        Self { report, targets: BTreeMap::new(), routes: Vec::new() }
    }

    pub fn target(&mut self, name: String, id: &Text, fields: &Fields) {
        // Two equal ids are reported as such.
        if self.targets.insert(name.clone(), id.value.clone()).is_some_and(|other| other != id.value) {
            fields.invalid(fields.at, format!("a route to `{name}` could mean two components; rename one"));
        }
    }

    /// Takes a processor's `routes`, and returns the relationships that it drops.
    pub fn relationships(&mut self, fields: &mut Fields<'a>, id: &Text) -> Vec<Text> {
        let (dropped, routed): (Vec<_>, Vec<_>) =
            fields.entries("routes").iter().partition(|(_, node)| node.as_str() == Some(DROP));
        for (relationship, node) in routed {
            if node.items().is_empty() {
                fields.invalid(relationship.at, format!("`{relationship}` leads nowhere; name a component, or `drop`"));
            }
            let also = node.items().iter().filter_map(|route| route.get("also")).flat_map(Node::items);
            for name in also.filter_map(Node::text).filter(|name| dropped.iter().any(|(key, _)| key == name)) {
                fields.invalid(name.at, format!("`{name}` is both dropped and routed"));
            }
            self.add(fields, id, Some(relationship), node);
        }
        dropped.into_iter().map(|(relationship, _)| relationship.clone()).collect()
    }

    /// Takes the `route` of a funnel or an input port.
    pub fn outlet(&mut self, fields: &mut Fields<'a>, id: &Text) {
        if let Some(node) = fields.node("route") {
            self.add(fields, id, None, node);
        }
    }

    /// Takes a child group or a remote group: routes lead to `key/input port`, and its `routes` go by output port.
    pub fn ports<'p>(
        &mut self,
        fields: &mut Fields<'a>,
        key: &str,
        inputs: impl Iterator<Item = (&'a Entry, &'p Identity)>,
        outputs: impl Iterator<Item = (&'a Entry, &'p Identity)>,
    ) {
        for ((port_key, _), port) in inputs {
            self.target(format!("{key}/{port_key}"), &port.id, fields);
        }
        let outputs: BTreeMap<&str, &Identity> = outputs.map(|((key, _), port)| (key.as_str(), port)).collect();
        for (name, node) in fields.entries("routes") {
            match outputs.get(name.as_str()) {
                Some(port) => self.add(fields, &port.id, None, node),
                None => {
                    let suggestion = did_you_mean(name, outputs.keys().copied());
                    fields.invalid(name.at, format!("there is no output port `{name}`{suggestion}"));
                }
            }
        }
    }

    pub fn connect(self, defaults: &QueueLimits) -> Vec<Connection> {
        self.routes.iter().filter_map(|route| self.connection(route, defaults)).collect()
    }

    fn add(&mut self, fields: &Fields, source: &Text, relationship: Option<&'a Text>, node: &'a Node) {
        let route = |node| Route { component: fields.component.clone(), source: source.clone(), relationship, node };
        self.routes.extend(node.items().iter().map(route));
    }

    fn connection(&self, route: &Route<'a>, defaults: &QueueLimits) -> Option<Connection> {
        let (to, id, mut connection) = match &route.node.value {
            Value::Scalar(name) => {
                (Text::new(name, route.node.at), None, Connection { limits: defaults.clone(), ..Connection::default() })
            }
            Value::Map(_) => {
                let mut fields = Fields::new(route.node, &route.component, self.report);
                let read = (fields.required("to"), fields.filled("id"), settings(&mut fields, route, defaults));
                fields.refuse_unknown();
                Some(read).filter(|(to, ..)| !to.is_empty())?
            }
            _ => {
                self.report.invalid(&route.component, route.node.at, "a route is a name, or a map with `to`");
                return None;
            }
        };
        let destination = self.destination(&to, route)?;
        let relationship = route.relationship.map_or("", Text::as_str);
        connection.id = id.unwrap_or_else(|| Text::new(connection_id(&route.source, relationship, destination), to.at));
        connection.source = route.source.clone();
        connection.destination = Text::new(destination, to.at);
        connection.relationships.splice(0..0, route.relationship.cloned());
        Some(connection)
    }

    fn destination(&self, to: &Text, route: &Route) -> Option<&str> {
        let destination = self.targets.get(to.as_str());
        if destination.is_none() {
            let names = self.targets.keys().map(String::as_str).chain(route.relationship.map(|_| DROP));
            let message = match to.as_str() {
                DROP => "`drop` stands alone, as the whole route of a processor's relationship".to_owned(),
                _ => format!("nothing named `{to}` takes FlowFiles in this group{}", did_you_mean(to, names)),
            };
            self.report.invalid(&route.component, to.at, message);
        }
        destination.map(String::as_str)
    }
}

pub fn limits(fields: &mut Fields, defaults: &QueueLimits) -> QueueLimits {
    QueueLimits {
        back_pressure_count: fields.or("back-pressure", defaults.back_pressure_count.clone()),
        back_pressure_size: fields.or("back-pressure-size", defaults.back_pressure_size.clone()),
        expiration: fields.or("expiration", defaults.expiration.clone()),
    }
}

pub fn point(fields: &Fields, node: &Node) -> Option<Point> {
    let point = match node.items() {
        [x, y] => x.as_str().zip(y.as_str()).and_then(|(x, y)| Point::parse(x, y)),
        _ => None,
    };
    if point.is_none() {
        fields.invalid(node.at, "expected two numbers, such as [120, 40]");
    }
    point
}

fn settings(fields: &mut Fields, route: &Route, defaults: &QueueLimits) -> Connection {
    let connection = Connection {
        name: fields.filled("name"),
        relationships: if route.relationship.is_some() { fields.texts("also") } else { Vec::new() },
        limits: limits(fields, defaults),
        prioritizers: fields.prioritizers("prioritizers"),
        load_balance: fields.choice("load-balance").unwrap_or_default(),
        partition_attribute: fields.filled("partition-attribute"),
        load_balance_compression: fields.choice("load-balance-compression").unwrap_or_default(),
        bends: fields.each("bends").into_iter().filter_map(|node| point(fields, node)).collect(),
        ..Connection::default()
    };
    if let Some(attribute) = &connection.partition_attribute
        && connection.load_balance != LoadBalance::ByAttribute
    {
        fields.invalid(attribute.at, "`partition-attribute` needs `load-balance: by-attribute`");
    }
    for (index, name) in connection.relationships.iter().enumerate() {
        if route.relationship == Some(name) || connection.relationships[..index].contains(name) {
            fields.invalid(name.at, format!("this route already carries `{name}`"));
        }
    }
    connection
}
