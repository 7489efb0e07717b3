use crate::batch;
use crate::held::Held;
use crate::throttle::Throttle;
use penstock_api::{
    Choice, Component, Context, DataSize, Driver, Error, Event, Fault, FlowFile, FromText, Relationship, Result,
};
use std::collections::HashMap;
use std::num::NonZero;
use std::time::Duration;

/// Limits how many FlowFiles or bytes pass in a period, over the whole node.
///
/// A FlowFile passes while there is any room, however large it is, and those behind it make up for the excess. A
/// restart forgets what has passed. Beyond 100,000 active groups, new ones share one limit.
#[derive(Component)]
#[component(nifi = "org.apache.nifi.processors.standard.ControlRate", placement = OneShard, check = Self::prepare)]
pub struct ControlRate {
    /// What is counted.
    #[property("Rate Control Criteria", default = "data rate")]
    measure: Measure,
    /// The period, in whole seconds.
    #[property("Time Duration", default = "1 min")]
    period: Duration,
    /// The most for a period: a size for `data rate`, and otherwise a number.
    #[property("Maximum Rate", when = measure != Measure::Both, required)]
    max: Option<String>,
    /// The most content for a period.
    #[property("Maximum Data Rate", when = measure == Measure::Both, required)]
    max_size: Option<DataSize>,
    /// The most FlowFiles for a period.
    #[property("Maximum FlowFile Rate", when = measure == Measure::Both, required)]
    max_count: Option<NonZero<u64>>,
    /// What becomes of FlowFiles over the limit.
    #[property("Rate Exceeded Strategy", default = "Hold FlowFile")]
    excess: Excess,
    /// The attribute whose values are added up.
    #[property("Rate Controlled Attribute", when = measure == Measure::Attribute, required)]
    counted: Option<String>,
    /// Each value of this attribute has a limit of its own.
    #[property("Grouping Attribute")]
    grouping: Option<String>,
    /// FlowFiles within the limit.
    success: Relationship,
    /// FlowFiles whose counted attribute is missing, or is not a whole number above zero.
    #[relationship(failure)]
    _failure: Relationship,
    /// FlowFiles over the limit.
    #[relationship("rate exceeded", when = excess == Excess::Route)]
    exceeded: Relationship,
}

#[derive(Choice, Clone, Copy, PartialEq)]
enum Measure {
    /// Bytes of content.
    #[choice("data rate")]
    Size,
    /// FlowFiles.
    #[choice("flowfile count")]
    Count,
    /// The values of an attribute.
    #[choice("attribute value")]
    Attribute,
    /// Bytes and FlowFiles, each with a limit.
    #[choice("data rate or flowfile count")]
    Both,
}

#[derive(Choice, Clone, Copy, PartialEq)]
enum Excess {
    /// They stay queued until there is room.
    #[choice("Hold FlowFile")]
    Hold,
    /// They go to `rate exceeded`.
    #[choice("Route to 'rate exceeded'")]
    Route,
}

/// For each group, a throttle for bytes and one for counts.
type Groups = HashMap<String, [Throttle; 2]>;

const MAX_GROUPS: usize = 100_000;

impl Driver for ControlRate {
    async fn run(&self, cx: &Context) -> Result<()> {
        let (mut groups, mut held, mut sweep_at) = (Groups::new(), Held::default(), Duration::ZERO);
        while !cx.is_stopping() {
            let Some(mut session) = held.input(cx, std::future::pending()).await else { continue };
            let now = session.began();
            if now >= sweep_at {
                groups.retain(|_, throttles| !throttles.iter().all(|throttle| throttle.is_idle(now, self.period)));
                sweep_at = now + self.period;
            }
            for _ in 0..batch::size(cx, 1000) {
                let Some(mut file) = session.take() else { break };
                let group = self.grouping.as_ref().and_then(|name| file.get(name)).unwrap_or_default();
                let group = if groups.len() < MAX_GROUPS || groups.contains_key(group) { group } else { "" };
                let shut_until = self.count_of(&file).map(|count| match held.is_barred(group) {
                    true => Some(now),
                    false => self.pass(&mut groups, group, now, [file.size(), count]),
                });
                match (shut_until, self.excess) {
                    (Err(error), _) => _ = session.conclude(file, Err(error)),
                    (Ok(None), Excess::Hold) => session.route(file, self.success),
                    (Ok(shut_until), Excess::Route) => {
                        let to = if shut_until.is_none() { self.success } else { self.exceeded };
                        file.report(Event::Route, cx.relationship_name(to));
                        session.route(file, to);
                    }
                    (Ok(Some(until)), Excess::Hold) if self.grouping.is_some() => {
                        let group = group.to_owned();
                        if !held.is_barred(&group) {
                            held.bar(&group, until);
                        }
                        held.join(&group, session.park(file));
                    }
                    (Ok(Some(until)), Excess::Hold) => {
                        session.requeue(file);
                        cx.back_off_for(until.saturating_sub(cx.now()));
                        break;
                    }
                }
            }
            session.commit().await?;
        }
        Ok(())
    }
}

impl ControlRate {
    fn prepare(&mut self) -> Result<(), Fault> {
        let invalid = |cause| Fault::invalid(format_args!("`Maximum Rate`: {cause}"));
        match (&self.max, self.measure) {
            (Some(max), Measure::Size) => self.max_size = Some(FromText::from_text(max).map_err(invalid)?),
            (Some(max), _) => self.max_count = Some(FromText::from_text(max).map_err(invalid)?),
            (None, _) => {}
        }
        self.period = Duration::from_secs(self.period.as_secs());
        if self.period.is_zero() { Err(Fault::invalid("`Time Duration` must be at least `1 sec`")) } else { Ok(()) }
    }

    fn count_of(&self, file: &FlowFile) -> Result<u64> {
        let Some(name) = &self.counted else { return Ok(1) };
        let count = file.get(name).filter(|text| !text.starts_with('+')).and_then(|text| text.parse().ok());
        count.map(NonZero::get).ok_or_else(|| Error::data(format_args!("`{name}` is not a whole number above zero")))
    }

    /// Counts a FlowFile's size and count against its group, or says when to try again.
    fn pass(&self, groups: &mut Groups, group: &str, now: Duration, amounts: [u64; 2]) -> Option<Duration> {
        let throttles = match groups.get_mut(group) {
            Some(throttles) => throttles,
            None => groups.entry(group.into()).or_default(),
        };
        let limits = [self.max_size.map(|size| size.0.max(1)), self.max_count.map(NonZero::get)];
        let shut_until = (0..2).filter_map(|kind| throttles[kind].shut_until(now, self.period, limits[kind]?)).max();
        for (kind, limit) in limits.into_iter().enumerate() {
            if let (Some(limit), None) = (limit, shut_until) {
                throttles[kind].add(now, self.period, limit, amounts[kind]);
            }
        }
        shut_until
    }
}
