use crate::batch;
use async_lock::{Mutex, OnceCell};
use penstock_api::{
    Attribute, Component, Content, Context, Driver, Expr, FlowFile, Relationship, Result, Session, StateScope,
};
use std::time::Duration;

/// Passes FlowFiles on, and makes one of its own when none has come for a while, and another when they come again.
#[derive(Component)]
#[component(nifi = "org.apache.nifi.processors.standard.MonitorActivity")]
#[tuning("Monitoring Scope", unless = "node", because = "each node watches only itself")]
#[tuning("Reporting Node", unless = "all", because = "each node reports for itself")]
pub struct MonitorActivity {
    /// How long without a FlowFile, on any shard, counts as inactive.
    #[property("Threshold Duration", default = "5 min", expression = Environment)]
    threshold: Duration,
    /// Whether to report again after each further threshold.
    #[property("Continually Send Messages", default = "false")]
    repeats: bool,
    /// The content of FlowFiles for `inactive`.
    #[property(
        "Inactivity Message",
        default = "Lacking activity as of time: ${now():format('yyyy/MM/dd HH:mm:ss')}; flow has been inactive for ${inactivityDurationMillis:toNumber():divide(60000)} minutes"
    )]
    inactive_message: Expr,
    /// The content of FlowFiles for `activity.restored`.
    #[property(
        "Activity Restored Message",
        default = "Activity restored at time: ${now():format('yyyy/MM/dd HH:mm:ss')} after being inactive for ${inactivityDurationMillis:toNumber():divide(60000)} minutes"
    )]
    restored_message: Expr,
    /// Whether to report nothing until a first FlowFile has come.
    #[property("Wait for Activity", default = "false")]
    waits: bool,
    /// Whether every start counts as active. Otherwise a flow that was inactive before it still is.
    #[property("Reset State on Restart", default = "true")]
    resets: bool,
    /// Whether the FlowFile for `activity.restored` gets the attributes of the one that ended the silence.
    #[property("Copy Attributes", default = "false")]
    copies: bool,
    /// Every FlowFile that comes in.
    success: Relationship,
    /// Reports that the flow is inactive.
    inactive: Relationship,
    /// Reports that it is active again.
    #[relationship("activity.restored")]
    restored: Relationship,
    /// On a report, when the silence began, in milliseconds since 1970.
    #[writes("inactivityStartMillis")]
    start: Attribute,
    /// On a report, how long it has lasted.
    #[writes("inactivityDurationMillis")]
    duration: Attribute,
}

/// What all shards know, in milliseconds since 1970. Any of them reports activity, and one of them its absence.
#[derive(Clone, Copy)]
struct Watch {
    active_at: i64,
    /// When inactivity is next to be reported.
    report_at: Option<i64>,
    is_inactive: bool,
}

/// The key of the state, which is there only while the flow is inactive.
const SILENT_SINCE: &str = "silent since";

impl Driver for MonitorActivity {
    async fn run(&self, cx: &Context) -> Result<()> {
        /// The watching shard is not told of activity on others, so it looks this often while it has no report due.
        const GLANCE: Duration = Duration::from_secs(1);
        let (scope, is_watcher) = (StateScope::with_home(cx.id(), cx.id()), cx.home_of(cx.id()) == cx.shard());
        let stored = |session: &Session| Some(i64::from_le_bytes(*session.state(scope, SILENT_SINCE)?.first_chunk()?));
        let shared = cx.shared(|| Ok(OnceCell::new()))?;
        if is_watcher {
            shared.get_or_init(|| async { Mutex::new(self.first_watch(stored(&cx.session()), cx.wall_ms())) }).await;
        }
        let Some(shared) = cx.unless_stopped(shared.wait()).await else { return Ok(()) };
        let mut watch = *shared.lock().await;
        loop {
            let until_due = watch.report_at.map(|at| Duration::from_millis((at - cx.wall_ms()).max(1) as u64));
            let pause = match until_due {
                Some(pause) if !watch.is_inactive => pause,
                _ => until_due.unwrap_or(self.threshold).clamp(Duration::from_millis(1), GLANCE),
            };
            let Some(mut session) = cx.input(is_watcher.then(|| cx.now() + pause)).await else { return Ok(()) };
            let files: Vec<FlowFile> = std::iter::from_fn(|| session.take()).take(batch::size(cx, 50)).collect();
            let (before, wall_ms);
            {
                let mut current = shared.lock().await;
                (before, wall_ms) = (*current, cx.wall_ms());
                watch = self.next_watch(before, !files.is_empty(), is_watcher, wall_ms);
                *current = watch;
            }
            if watch.is_inactive && watch.report_at != before.report_at {
                self.report(cx, &mut session, None, wall_ms, before.active_at).await?;
            } else if let Some(first) = files.first().filter(|_| before.is_inactive) {
                self.report(cx, &mut session, Some(first), wall_ms, before.active_at).await?;
            }
            files.into_iter().for_each(|file| session.route(file, self.success));
            let silent_since = watch.is_inactive.then_some(watch.active_at);
            if is_watcher && stored(&session) != silent_since {
                session.set_state(
                    scope,
                    SILENT_SINCE,
                    silent_since.map(i64::to_le_bytes).as_ref().map(|time| &time[..]),
                )?;
            }
            session.commit().await?;
        }
    }
}

impl MonitorActivity {
    fn first_watch(&self, silent_since: Option<i64>, wall_ms: i64) -> Watch {
        match silent_since.filter(|_| !self.resets) {
            Some(active_at) => Watch { active_at, report_at: self.repeats.then_some(wall_ms), is_inactive: true },
            None => {
                Watch { active_at: wall_ms, report_at: (!self.waits).then(|| self.after(wall_ms)), is_inactive: false }
            }
        }
    }

    fn next_watch(&self, watch: Watch, has_input: bool, is_watcher: bool, wall_ms: i64) -> Watch {
        if has_input {
            Watch { active_at: wall_ms, report_at: Some(self.after(wall_ms)), is_inactive: false }
        } else if is_watcher && watch.report_at.is_some_and(|at| at <= wall_ms) {
            Watch { report_at: self.repeats.then(|| self.after(wall_ms)), is_inactive: true, ..watch }
        } else {
            watch
        }
    }

    fn after(&self, wall_ms: i64) -> i64 {
        wall_ms + self.threshold.as_millis().max(1) as i64
    }

    /// Reports that a FlowFile has ended the silence, or that none has.
    async fn report(
        &self,
        cx: &Context,
        session: &mut Session,
        ender: Option<&FlowFile>,
        wall_ms: i64,
        since_ms: i64,
    ) -> Result<()> {
        let (message, to) = if ender.is_some() {
            (&self.restored_message, self.restored)
        } else {
            (&self.inactive_message, self.inactive)
        };
        let mut report = session.create(Content::default());
        let copied = ender.filter(|_| self.copies).map(FlowFile::attributes).unwrap_or_default();
        copied.into_iter().for_each(|(name, value)| _ = report.set(name, value));
        report.set_number(self.start, since_ms).set_number(self.duration, wall_ms - since_ms);
        // The report matters more than its wording.
        let text = message.eval(&report).inspect_err(|error| cx.error(error)).unwrap_or_default();
        report.set_content(cx.content(text.as_bytes()).await?);
        session.route(report, to);
        Ok(())
    }
}
