use crate::held::{self, Held};
use penstock_api::{
    Attribute, Component, Context, Driver, Error, Expr, Fault, FlowFile, Relationship, Result, Session, StateScope,
};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::num::NonZero;
use std::sync::atomic::AtomicI64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

/// Lets the FlowFiles of each group through in the order of a number that they carry.
///
/// A FlowFile that comes back from `wait` rests in the queue for up to a second before it goes round again, unless its
/// turn comes first.
#[derive(Component)]
#[component(nifi = "org.apache.nifi.processors.standard.EnforceOrder", placement = ByKey, check = Self::check)]
pub struct EnforceOrder {
    /// The group. Each has an order of its own.
    #[property("Group Identifier", was = "group-id", default = "${filename}")]
    group: Expr,
    /// The attribute that holds the number.
    #[property("Order Attribute", was = "order-attribute")]
    order: String,
    /// The first number. It is worked out from a group's first FlowFile.
    #[property("Initial Order", was = "initial-order", default = "0")]
    first: Expr<i32>,
    /// The last number. It is worked out from a group's first FlowFile too.
    #[property("Maximum Order", was = "maximum-order")]
    last: Option<Expr<i32>>,
    /// How many FlowFiles are sorted at a time, up to 1,024.
    #[property("Batch Count", was = "batch-count", default = "1000")]
    batch: NonZero<usize>,
    /// How long a FlowFile waits for those before it.
    #[property("Wait Timeout", was = "wait-timeout", default = "10 min")]
    patience: Duration,
    /// A group that has made no progress for this long is forgotten, and starts again from the first number.
    #[property("Inactive Timeout", was = "inactive-timeout", default = "30 min")]
    memory: Duration,
    /// FlowFiles whose turn it is.
    success: Relationship,
    /// FlowFiles that are early. It usually leads back here.
    wait: Relationship,
    /// FlowFiles that have waited too long. The order goes on from them.
    overtook: Relationship,
    /// FlowFiles whose turn has passed.
    skipped: Relationship,
    /// FlowFiles with no group or number, or a number past the last.
    #[relationship(failure)]
    failure: Relationship,
    /// When it first came, in milliseconds since 1970.
    #[writes("EnforceOrder.startedAt")]
    started: Attribute,
    /// The relationship that it took.
    #[writes("EnforceOrder.result")]
    result: Attribute,
    /// On `failure` and `skipped`, the reason.
    #[writes("EnforceOrder.detail")]
    detail: Attribute,
    /// On `wait`, `overtook` and `skipped`, the number whose turn it was.
    #[writes("EnforceOrder.expectedOrder")]
    expected: Attribute,
}

/// A group's state.
#[derive(Clone, Copy, PartialEq, Deserialize, Serialize)]
struct Progress {
    next: i64,
    last: Option<i64>,
    moved_wall_ms: i64,
}

/// A group's part of a batch.
struct Group {
    stored: Option<Progress>,
    progress: Option<Progress>,
    /// With their numbers.
    files: Vec<(i64, FlowFile)>,
}

impl Driver for EnforceOrder {
    async fn run(&self, cx: &Context) -> Result<()> {
        let (scope, mut held, mut sweep_at) = (StateScope::by_key(cx.id()), Held::default(), Duration::ZERO);
        // As in NiFi, a group is forgotten only by the end of a batch. That may be any shard's.
        let latest_batch_wall_ms = cx.shared(|| Ok(AtomicI64::new(0)))?;
        while !cx.is_stopping() {
            let Some(mut session) = held.input(cx, std::future::pending()).await else { continue };
            let files: Vec<FlowFile> = std::iter::from_fn(|| session.take()).take(self.batch.get()).collect();
            if files.is_empty() {
                continue;
            }
            let wall_ms = cx.wall_ms();
            let oldest = latest_batch_wall_ms.swap(wall_ms, Relaxed) - self.memory.as_millis() as i64;
            let recall =
                |state: &[u8]| serde_json::from_slice(state).ok().filter(|it: &Progress| it.moved_wall_ms >= oldest);
            if cx.now() >= sweep_at {
                let mut forgotten = session.all_state(scope).into_iter().filter(|(_, state)| recall(state).is_none());
                forgotten.try_for_each(|(id, _)| session.set_state(scope, &id, None))?;
                sweep_at = cx.now() + self.memory / 4;
            }
            let mut groups = BTreeMap::<String, Group>::new();
            for file in files {
                let admitted = self.key(&file).and_then(|id| {
                    let id = id.ok_or_else(|| Error::data("Failed to get Group Identifier."))?;
                    let group = groups.entry(id.clone()).or_insert_with(|| {
                        let stored = session.state(scope, &id).and_then(|state| recall(&state));
                        Group { stored, progress: stored, files: vec![] }
                    });
                    Ok((self.admit(&file, &id, &mut group.progress, wall_ms)?, group))
                });
                match admitted {
                    Ok((number, group)) => group.files.push((number, file)),
                    Err(error) => self.send(cx, &mut session, file, self.failure, None, Some(error.to_string())),
                }
                cx.breathe().await;
            }
            for (id, Group { stored, progress, mut files }) in groups {
                let Some(mut progress) = progress else { continue };
                files.sort_by_key(|(number, _)| *number);
                for (number, file) in files {
                    if let Some((file, rest)) = self.judge(cx, &mut session, file, number, &mut progress, wall_ms) {
                        held.hold(&id, session.park(file), cx.now() + rest, number);
                    }
                }
                if Some(progress) != stored {
                    session.set_state(scope, &id, Some(&serde_json::to_vec(&progress)?))?;
                    held.release_up_to(&id, progress.next);
                }
            }
            session.commit().await?;
        }
        Ok(())
    }

    fn key(&self, file: &FlowFile) -> Result<Option<String>> {
        Ok(Some(self.group.eval(file)?).filter(|id| !id.trim().is_empty()))
    }
}

impl EnforceOrder {
    fn check(&mut self) -> Result<(), Fault> {
        if self.patience < self.memory {
            Ok(())
        } else {
            Err(Fault::invalid("`Inactive Timeout` must be longer than `Wait Timeout`"))
        }
    }

    /// Gives a FlowFile's number, and begins its group if that is new. An error's text becomes an attribute, so it is NiFi's.
    fn admit(&self, file: &FlowFile, id: &str, progress: &mut Option<Progress>, wall_ms: i64) -> Result<i64> {
        let number = parse(file.get(&self.order), format_args!("parse order attribute"))?;
        let progress = match progress {
            Some(progress) => progress,
            None => {
                let next = parse(Some(&self.first.text(file)?), format_args!("get Initial Order for Group [{id}]"))?;
                progress.insert(Progress { next, last: None, moved_wall_ms: wall_ms })
            }
        };
        if let Some(last) = self.last.as_ref().filter(|_| progress.last.is_none()) {
            let last = last.text(file)?;
            if last.trim().is_empty() {
                return Err(Error::data("Maximum Order was specified but result was empty."));
            }
            progress.last = Some(parse(Some(&last), format_args!("get Maximum Order for group [{id}]"))?);
        }
        match progress.last.filter(|last| number > *last && self.last.is_some()) {
            Some(last) => Err(Error::data(format_args!(
                "Order ({number}) is greater than the Maximum Order ({last}) for Group [{id}]"
            ))),
            None => Ok(number),
        }
    }

    /// Routes a FlowFile, or gives it back with how long it is to rest.
    fn judge(
        &self,
        cx: &Context,
        session: &mut Session,
        mut file: FlowFile,
        number: i64,
        progress: &mut Progress,
        wall_ms: i64,
    ) -> Option<(FlowFile, Duration)> {
        let (next, started) = (progress.next, file.get(self.started).and_then(|started| started.parse::<i64>().ok()));
        let waited = Duration::from_millis(started.map_or(0, |started| wall_ms.saturating_sub(started).max(0) as u64));
        let is_back = started.is_some() && file.get(self.result) == Some("wait");
        let (to, detail) = match self.patience.checked_sub(waited) {
            _ if number == next => (self.success, None),
            _ if number < next => {
                (self.skipped, Some(format!("Skipped, FlowFile order was {number} but current target is {next}")))
            }
            None => (self.overtook, None),
            Some(left) if is_back && held::needs_rest(&file, wall_ms) => {
                return Some((file, held::REST.min(left + Duration::from_millis(1))));
            }
            Some(_) => (self.wait, None),
        };
        if to == self.success || to == self.overtook {
            progress.next = number + i64::from(progress.last != Some(number));
            progress.moved_wall_ms = if progress.next == next { progress.moved_wall_ms } else { wall_ms };
        }
        if started.is_none() {
            file.set_number(self.started, wall_ms);
        }
        self.send(cx, session, file, to, (to != self.success).then_some(next), detail);
        None
    }

    fn send(
        &self,
        cx: &Context,
        session: &mut Session,
        mut file: FlowFile,
        to: Relationship,
        next: Option<i64>,
        detail: Option<String>,
    ) {
        for (key, value) in
            [(self.expected, next.map(|next| next.to_string()).as_ref()), (self.detail, detail.as_ref())]
        {
            match value {
                Some(value) => _ = file.set(key, value),
                None if file.get(key).is_some() => _ = file.remove(key),
                None => {}
            }
        }
        detail.inspect(|detail| cx.warn(format_args!("FlowFile {}: {detail}", file.uuid())));
        file.set(self.result, cx.relationship_name(to));
        session.conclude(file, Ok(to));
    }
}

fn parse(text: Option<&str>, task: std::fmt::Arguments<'_>) -> Result<i64> {
    text.and_then(|text| text.parse::<i32>().ok()).map(i64::from).ok_or_else(|| {
        let cause = text.map_or("Cannot parse null string".into(), |text| format!("For input string: \"{text}\""));
        Error::data(format_args!("Failed to {task} due to java.lang.NumberFormatException: {cause}"))
    })
}
