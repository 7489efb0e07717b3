//! Chooses the key under which each component is written, since NiFi's names may repeat and YAML's keys may not.

use std::collections::{HashMap, HashSet};

use super::DROP;
use crate::model::{Group, Identity};

pub struct Keys<'f> {
    by_id: HashMap<&'f str, String>,
}

impl<'f> Keys<'f> {
    pub fn new(root: &'f Group) -> Self {
        let mut keys = Self { by_id: HashMap::new() };
        // Children come first, because routes to a group go through its ports' keys.
        root.descendants().into_iter().rev().for_each(|group| keys.assign_group(group));
        keys
    }

    pub fn of(&self, identity: &Identity) -> &str {
        self.by_id.get(identity.id.as_str()).map_or("", String::as_str)
    }

    fn assign_group(&mut self, group: &'f Group) {
        let mut taken = HashSet::from([DROP.to_owned()]);
        for identity in group.extensions().map(|(identity, ..)| identity).chain(&group.funnels) {
            self.assign(identity, &[], &mut taken);
        }
        for port in group.input_ports.iter().chain(&group.output_ports) {
            self.assign(&port.identity, &[], &mut taken);
        }
        for remote in &group.remote_groups {
            let mut taken_ports = HashSet::new();
            remote.ports().for_each(|port| self.assign(&port.identity, &[], &mut taken_ports));
            self.assign(&remote.identity, &Vec::from_iter(remote.input_ports.iter().map(|p| &p.identity)), &mut taken);
        }
        for child in &group.groups {
            self.assign(&child.identity, &Vec::from_iter(child.input_ports.iter().map(|p| &p.identity)), &mut taken);
        }
    }

    /// Takes the first of `Name`, `Name (2)`, … that is free, along with `Name/port` for each of `ports`.
    fn assign(&mut self, identity: &'f Identity, ports: &[&Identity], taken: &mut HashSet<String>) {
        let name = if identity.name.trim().is_empty() { "Unnamed" } else { identity.name.as_str() };
        for number in 1.. {
            let key = if number == 1 { name.to_owned() } else { format!("{name} ({number})") };
            let through_ports: Vec<_> = ports.iter().map(|port| format!("{key}/{}", self.of(port))).collect();
            if !through_ports.iter().chain([&key]).any(|name| taken.contains(name)) {
                taken.extend(through_ports.into_iter().chain([key.clone()]));
                self.by_id.insert(&identity.id, key);
                return;
            }
        }
    }
}
