//! Changes to a flow while it runs, after which every byte still passes every stage.

use crate::ends::stage;
use crate::rig::{FIRST, processor};
use penstock_engine::{Context, FlowFile, Placement, Plan, Prioritizer};

/// Leads one connection through a further component. Both that and its own connection are last in the plan.
pub fn add_detour(plan: &mut Plan, random: &mut fastrand::Rng) {
    let candidates =
        plan.connections.iter().zip(0..).filter(|(it, _)| it.source != it.destination && !it.id.contains("/read-"));
    let chosen: usize = random.choice(Vec::from_iter(candidates.map(|it| it.1))).unwrap();
    let detour = plan.add(stage("detour", processor(async |_: &mut FlowFile, _: &Context| Ok(FIRST))));
    let destination = std::mem::replace(&mut plan.connections[chosen].destination, detour);
    plan.connect(detour, FIRST, destination);
}

/// The node refuses one that lacks the detour if FlowFiles are in it.
pub fn vary(whole: &Plan, random: &mut fastrand::Rng) -> Plan {
    let mut plan = whole.clone();
    if random.bool() {
        let (exit, _) = (plan.connections.pop().unwrap(), plan.components.pop());
        plan.connections.iter_mut().find(|it| it.destination == exit.source).unwrap().destination = exit.destination;
    }
    for component in &mut plan.components {
        component.behaviour.take_if(|_| random.u8(..6) == 0);
        component.fingerprint = random.u64(..4) / 3;
        if let Some(behaviour) =
            component.behaviour.as_mut().filter(|_| component.name == "detour" && component.fingerprint > 0)
        {
            behaviour.placement = Placement::OneShard;
        }
    }
    for connection in plan.connections.iter_mut().filter(|_| random.u8(..4) == 0).collect::<Vec<_>>() {
        connection.max_count = *random.choice(&[8, 50, 10_000]).unwrap();
        connection.prioritizers =
            Vec::from_iter([Prioritizer::NewestFirst, Prioritizer::OldestFirst].get(random.usize(..4)).copied());
    }
    plan
}
