use crate::cache::{self, MapCache, Visit};
use crate::held::{self, Held};
use crate::signal::Signal;
use penstock_api::{
    Attribute, Choice, Component, Context, Driver, Error, Expr, FlowFile, Relationship, Result, Service, StateScope,
};
use std::num::NonZero;
use std::time::Duration;

/// Keeps FlowFiles back until Notify has given their signal.
///
/// A FlowFile that comes back from `wait` rests in the queue for up to a second before it goes round again. Its signal
/// releases it at once, as it does one that is kept upstream. A cache server on another host is asked once a second.
#[derive(Component)]
#[component(nifi = "org.apache.nifi.processors.standard.Wait", placement = ByKey)]
pub struct Wait {
    /// The signal's key.
    #[property("Release Signal Identifier", was = "release-signal-id")]
    id: Expr,
    /// The count that the signal must reach.
    #[property("Target Signal Count", was = "target-signal-count", default = "1")]
    target: Expr<u32>,
    /// The counter that must reach it. Without one, it is the sum of all.
    #[property("Signal Counter Name", was = "signal-counter-name")]
    counter: Option<Expr>,
    /// How many FlowFiles with one key are judged together, by the first one's target and counter.
    #[property("Wait Buffer Count", was = "wait-buffer-count", default = "1")]
    group_size: NonZero<usize>,
    /// How many FlowFiles pass each time the target is reached. With zero all pass, and the count is not used up.
    #[property("Releasable FlowFile Count", was = "releasable-flowfile-count", default = "1")]
    passes: Expr<u32>,
    /// How long a FlowFile may wait.
    #[property("Expiration Duration", was = "expiration-duration", default = "10 min")]
    expiration: Duration,
    /// Where the signals are kept.
    #[property("Distributed Cache Service", was = "distributed-cache-service")]
    cache: Service<MapCache>,
    /// Which wins if both the FlowFile and the signal have an attribute.
    #[property("Attribute Copy Mode", was = "attribute-copy-mode", default = "keeporiginal")]
    copy_mode: CopyMode,
    /// Where FlowFiles wait.
    #[property("Wait Mode", was = "wait-mode", default = "wait")]
    mode: Mode,
    /// A key that released nothing is not looked at again for this long.
    #[property("Wait Penalty Duration", was = "wait-penalty-duration")]
    penalty: Option<Duration>,
    /// FlowFiles that their signal has released.
    success: Relationship,
    /// FlowFiles that must wait. It usually leads back here.
    wait: Relationship,
    /// FlowFiles that have waited too long.
    expired: Relationship,
    /// FlowFiles with a blank key, or a count or a start that is no number. They are penalized.
    #[relationship(failure)]
    failure: Relationship,
    /// On `wait`, when the FlowFile first came, in milliseconds since 1970.
    #[writes("wait.start.timestamp")]
    started: Attribute,
    /// The sum of the signal's counters. Each is also in `wait.counter.` and its name.
    #[writes("wait.counter.total")]
    total: Attribute,
}

#[derive(Choice, Clone, Copy, PartialEq)]
enum CopyMode {
    /// The signal's.
    #[choice("replace", "Replace if present")]
    Replace,
    /// The FlowFile's.
    #[choice("keeporiginal", "Keep original")]
    Keep,
}

#[derive(Choice, Clone, Copy, PartialEq)]
enum Mode {
    /// They go to `wait`.
    #[choice("wait", "Transfer to wait relationship")]
    Transfer,
    /// They stay in their queue, and count against its back pressure.
    #[choice("keep", "Keep in the upstream connection")]
    Keep,
}

impl Driver for Wait {
    async fn run(&self, cx: &Context) -> Result<()> {
        let (cache, mut held) = (self.cache.open(cx), Held::default());
        let starts = StateScope::with_home(cx.id(), self.cache.home());
        let (mut seen, mut sweep_at) = (cache.changes(), Duration::ZERO);
        while !cx.is_stopping() {
            if std::mem::replace(&mut seen, cache.changes()) != seen && !held.is_empty() {
                let visit = cache.visit(cx.session()).await;
                held.release_changed(|id| visit.revision(id));
            }
            let is_watching = !held.is_empty();
            let news =
                async { if is_watching { cache.changed_since(seen).await } else { std::future::pending().await } };
            let Some(session) = held.input(cx, news).await else { continue };
            let cache = cache.visit(session).await;
            let mut round = Round { wait: self, cx, cache, held: &mut held, starts, wall_ms: cx.wall_ms() };
            round.judge_input().await?;
            if cx.now() >= sweep_at {
                round.sweep()?;
                sweep_at = cx.now() + GRACE;
            }
            round.cache.commit().await?;
        }
        Ok(())
    }

    fn key(&self, _: &FlowFile) -> Result<Option<String>> {
        Ok(Some(self.cache.home().into()))
    }
}

/// How long the start of an expired wait is remembered, in case its FlowFile is still queued.
const GRACE: Duration = Duration::from_secs(24 * 3600);

/// One session's work.
struct Round<'a> {
    wait: &'a Wait,
    cx: &'a Context,
    cache: Visit<'a>,
    held: &'a mut Held,
    /// When each FlowFile that is kept upstream first came, by uuid, since one that stays queued cannot be edited.
    starts: StateScope,
    wall_ms: i64,
}

impl Round<'_> {
    async fn judge_input(&mut self) -> Result<()> {
        let group_size = self.wait.group_size.get();
        let mut groups: Vec<(String, Vec<FlowFile>)> = vec![];
        for _ in 0..self.wait.cache.batch_size(self.cx, group_size) {
            let Some(file) = self.cache.session.take() else { break };
            match cache::key(&self.wait.id, &file).map(String::from) {
                Err(error) => self.fail(file, None, &error)?,
                Ok(id) if self.held.is_barred(&id) => self.held.join(&id, self.cache.session.park(file)),
                Ok(id) => {
                    let place = groups.iter().rposition(|group| group.0 == id).unwrap_or_else(|| {
                        groups.push((id, vec![]));
                        groups.len() - 1
                    });
                    groups[place].1.push(file);
                    if groups[place].1.len() == group_size {
                        let (id, files) = groups.remove(place);
                        self.judge(&id, files).await?;
                    }
                }
            }
            self.cx.breathe().await;
        }
        for (id, files) in groups {
            self.judge(&id, files).await?;
        }
        Ok(())
    }

    async fn judge(&mut self, id: &str, files: Vec<FlowFile>) -> Result<()> {
        let signal = match Signal::read(&mut self.cache, id).await {
            Ok(signal) => signal,
            Err(error) => {
                self.put_back(files, Some(error));
                return Ok(());
            }
        };
        let (signal, mut candidates, mut terms) = (signal.as_ref(), vec![], None);
        for file in files {
            let started = self.start_of(&file).and_then(|started| {
                if signal.is_some() && terms.is_none() && self.time_left(started).is_some() {
                    terms = Some(self.terms_of(&file)?);
                }
                Ok(started)
            });
            match started {
                Ok(started) if self.time_left(started).is_some() => candidates.push((file, started)),
                Ok(_) => self.send(file, signal, self.wait.expired)?,
                Err(error) => self.fail(file, signal, &error)?,
            }
        }
        let released = match (signal, terms) {
            (Some(signal), Some((counter, target, 0))) if signal.count(&counter) >= target => candidates.len(),
            (Some(signal), Some((counter, target, passes @ 1..))) => {
                let mut rest = signal.clone();
                let released = rest.spend(&counter, target, passes, candidates.len());
                let rest = Some(&rest).filter(|rest| !rest.is_spent());
                if released > 0 || rest.is_none() {
                    let written = Signal::write(rest, &mut self.cache, id).await;
                    if !matches!(written, Ok(true)) {
                        self.put_back(candidates.into_iter().map(|(file, _)| file), written.err());
                        return Ok(());
                    }
                }
                released
            }
            _ => 0,
        };
        if let Some(penalty) = self.wait.penalty.filter(|_| released == 0) {
            self.held.bar(id, self.cx.now() + penalty);
        }
        for (place, (file, started)) in candidates.into_iter().enumerate() {
            if place < released {
                self.send(file, signal, self.wait.success)
            } else {
                self.delay(id, file, signal, started)
            }?;
        }
        Ok(())
    }

    /// They are judged again: at once, or after an error, when their penalty ends.
    fn put_back(&mut self, files: impl IntoIterator<Item = FlowFile>, error: Option<Error>) {
        for file in files {
            match &error {
                Some(error) => _ = self.cache.session.conclude(file, Err(Error::retry(error))),
                None => self.cache.session.requeue(file),
            }
        }
    }

    /// The counter, its target, and how many pass for it.
    fn terms_of(&self, file: &FlowFile) -> Result<(String, i64, i64)> {
        let counter = self.wait.counter.as_ref().map(|counter| counter.eval(file)).transpose()?;
        match (self.wait.target.eval(file)?, self.wait.passes.eval(file)?) {
            (0, 1..) => Err(Error::data("a `Target Signal Count` of 0 needs a `Releasable FlowFile Count` of 0")),
            (target, passes) => Ok((counter.unwrap_or_default(), target.into(), passes.into())),
        }
    }

    fn start_of(&self, file: &FlowFile) -> Result<i64> {
        match file.get(self.wait.started) {
            Some(text) => text.parse().map_err(|_| Error::data("`wait.start.timestamp` is not a number")),
            None => Ok(self.stored_start(file).unwrap_or(self.wall_ms)),
        }
    }

    fn stored_start(&self, file: &FlowFile) -> Option<i64> {
        let stored = (self.wait.mode == Mode::Keep).then(|| self.cache.session.state(self.starts, file.uuid()))??;
        Some(i64::from_le_bytes(*stored.first_chunk()?))
    }

    /// `None` once it has expired.
    fn time_left(&self, started: i64) -> Option<Duration> {
        let waited = Duration::from_millis(self.wall_ms.saturating_sub(started).max(0) as u64);
        Some(self.wait.expiration.checked_sub(waited)? + Duration::from_millis(1))
    }

    fn delay(&mut self, id: &str, mut file: FlowFile, signal: Option<&Signal>, started: i64) -> Result<()> {
        let is_back = file.get(self.wait.started).is_some();
        let longest = match self.wait.mode {
            Mode::Keep if self.wait.cache.is_remote() => held::REST,
            Mode::Keep => Duration::MAX,
            Mode::Transfer if is_back && held::needs_rest(&file, self.wall_ms) => held::REST,
            Mode::Transfer => {
                file.set_number(self.wait.started, started);
                return self.send(file, signal, self.wait.wait);
            }
        };
        if !is_back && self.stored_start(&file).is_none() {
            self.cache.session.set_state(self.starts, file.uuid(), Some(&started.to_le_bytes()))?;
        }
        let due = self.cx.now() + self.time_left(started).unwrap_or_default().min(longest);
        self.held.hold(id, self.cache.session.park(file), due, self.cache.revision(id));
        Ok(())
    }

    fn fail(&mut self, mut file: FlowFile, signal: Option<&Signal>, error: &Error) -> Result<()> {
        self.cx.error(format_args!("FlowFile {}: {error}", file.uuid()));
        file.penalize();
        self.send(file, signal, self.wait.failure)
    }

    fn send(&mut self, mut file: FlowFile, signal: Option<&Signal>, to: Relationship) -> Result<()> {
        if to != self.wait.wait && file.get(self.wait.started).is_some() {
            file.remove(self.wait.started);
        }
        if self.stored_start(&file).is_some() {
            self.cache.session.set_state(self.starts, file.uuid(), None)?;
        }
        if let Some(signal) = signal {
            for (name, value) in &signal.attributes {
                if self.wait.copy_mode == CopyMode::Replace || file.get(name).is_none() {
                    file.set(name, value);
                }
            }
            signal.counts.iter().for_each(|(name, count)| _ = file.set_number(&format!("wait.counter.{name}"), *count));
            file.set_number(self.wait.total, signal.count(""));
        }
        self.cache.session.conclude(file, Ok(to));
        Ok(())
    }

    /// Forgets the starts of FlowFiles that left their queue some other way.
    fn sweep(&mut self) -> Result<()> {
        let oldest = self.wall_ms - (self.wait.expiration + GRACE).as_millis() as i64;
        let is_old = |start: &[u8]| start.first_chunk().is_none_or(|start| i64::from_le_bytes(*start) < oldest);
        let mut old = self.cache.session.all_state(self.starts).into_iter().filter(|(_, start)| is_old(start));
        old.try_for_each(|(uuid, _)| self.cache.session.set_state(self.starts, &uuid, None))
    }
}
