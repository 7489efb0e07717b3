use crate::batch;
use penstock_api::{Attribute, Choice, Component, Context, Driver, Fault, Result, Rules, Settings};
use std::num::NonZero;
use std::sync::{Mutex, PoisonError};

/// Deals FlowFiles out to relationships named `1`, `2` and so on. All shards deal from one rotation.
#[derive(Component)]
#[component(
    nifi = "org.apache.nifi.processors.standard.DistributeLoad",
    routing,
    migrate = Self::weigh_all,
    check = Self::prepare
)]
#[unsupported("Hostnames")]
#[unsupported("Load Distribution Service ID")]
pub struct DistributeLoad {
    /// How many relationships there are, up to 1,000.
    #[property("Number of Relationships", default = "1")]
    count: NonZero<usize>,
    /// How the relationship is chosen.
    #[property("Distribution Strategy", default = "round robin")]
    strategy: Strategy,
    /// How many FlowFiles the relationship with this number gets in each round. The default is 1.
    #[dynamic]
    weights: Rules<NonZero<u32>>,
    /// The relationship that it took.
    #[writes("distribute.load.relationship")]
    route: Attribute,
}

#[derive(Choice, Clone, Copy, PartialEq)]
enum Strategy {
    /// Each in turn. Back pressure on any holds all.
    #[choice("round robin")]
    RoundRobin,
    /// Each in turn, but for those under back pressure.
    #[choice("next available")]
    NextAvailable,
    /// The first that is not under back pressure.
    #[choice("overflow")]
    Overflow,
}

/// Whose turn it is, and how many it has had in this round.
#[derive(Default)]
struct Rotation {
    place: usize,
    dealt: u32,
}

const MAX_RELATIONSHIPS: usize = 1000;

impl Driver for DistributeLoad {
    async fn run(&self, cx: &Context) -> Result<()> {
        let rotation = cx.shared(|| Ok(Mutex::new(Rotation::default())))?;
        let needs_all = self.strategy == Strategy::RoundRobin;
        while let Some(mut session) = if needs_all { cx.input(None).await } else { cx.input_for_any().await } {
            // `None` is under back pressure.
            let room_in = |to| Some(if needs_all { u64::MAX } else { cx.room_in(to) }).filter(|room| *room > 0);
            let mut rooms: Vec<Option<u64>> = self.weights.iter().map(|rule| room_in(rule.relationship)).collect();
            let files: Vec<_> = std::iter::from_fn(|| session.take()).take(batch::size(cx, 1)).collect();
            let places: Vec<usize> = {
                let rotation = &mut *rotation.lock().unwrap_or_else(PoisonError::into_inner);
                std::iter::from_fn(|| self.deal(rotation, &mut rooms)).take(files.len()).collect()
            };
            for (index, mut file) in files.into_iter().enumerate() {
                match places.get(index).map(|place| &self.weights[*place]) {
                    Some(rule) => {
                        file.set(self.route, &rule.name);
                        session.route(file, rule.relationship);
                    }
                    None => session.requeue(file),
                }
            }
            session.commit().await?;
        }
        Ok(())
    }
}

impl DistributeLoad {
    /// A weight is what makes a relationship, so each number gets one.
    fn weigh_all(settings: &mut Settings) {
        let count = settings.get("Number of Relationships").and_then(|count| count.trim().parse().ok()).unwrap_or(1);
        for name in (1..=MAX_RELATIONSHIPS.min(count)).map(|number| number.to_string()) {
            if settings.get(&name).is_none() {
                settings.set(&name, "1");
            }
        }
    }

    fn prepare(&mut self) -> Result<(), Fault> {
        let count = self.count.get();
        if count > MAX_RELATIONSHIPS {
            return Err(Fault::unsupported(format_args!("`Number of Relationships` is at most {MAX_RELATIONSHIPS}")));
        }
        let number =
            |name: &str| name.parse().ok().filter(|n: &usize| (1..=count).contains(n) && n.to_string() == name);
        self.weights.sort_by_key(|rule| number(&rule.name));
        match self.weights.first().filter(|rule| number(&rule.name).is_none()) {
            Some(rule) => Err(Fault::invalid(format_args!("`{}` is not a number from 1 to {count}", rule.name))),
            None => Ok(()),
        }
    }

    /// `None` once the choice has used this shard's share of its room. Only the next session can tell if it is full.
    fn deal(&self, rotation: &mut Rotation, rooms: &mut [Option<u64>]) -> Option<usize> {
        let first = if self.strategy == Strategy::Overflow { 0 } else { rotation.place };
        let place = (first..rooms.len()).chain(0..first).find(|place| rooms[*place].is_some())?;
        rooms[place] = Some(rooms[place]?.checked_sub(1)?);
        let dealt = if place == rotation.place { rotation.dealt + 1 } else { 1 };
        let has_had_all = dealt == self.weights[place].value.get();
        *rotation = if has_had_all {
            Rotation { place: (place + 1) % rooms.len(), dealt: 0 }
        } else {
            Rotation { place, dealt }
        };
        Some(place)
    }
}
