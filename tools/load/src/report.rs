//! The result of a run, for people and as JSON. `docs/load-testing.md` describes the fields.

use std::collections::BTreeMap;
use std::fmt;

use hdrhistogram::Histogram;
use serde::Serialize;
use tokio::time::Instant;

use crate::failure::Failure;
use crate::protocol::Profile;
use crate::schedule::Schedule;
use crate::tally::Tally;

#[must_use]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    Success,
    /// Nothing was accepted, or the target went away for good.
    Failed,
}

impl Outcome {
    pub fn exit_code(self) -> u8 {
        u8::from(self == Self::Failed)
    }
}

/// Each measured message is in exactly one of `accepted`, `refused`, `errors`, `unanswered` and `unsent`.
#[derive(Debug, Serialize)]
pub struct Report {
    pub protocol: &'static str,
    pub target: String,
    pub connections: usize,
    pub threads: usize,
    pub rate: Option<u64>,
    pub ended: Ending,
    pub seconds: f64,
    pub accepted: u64,
    pub accepted_bytes: u64,
    pub messages_per_second: f64,
    pub megabytes_per_second: f64,
    pub refused: BTreeMap<u16, u64>,
    pub errors: BTreeMap<String, u64>,
    pub unanswered: u64,
    pub unsent: u64,
    pub connection_errors: BTreeMap<String, u64>,
    pub reconnects: u64,
    pub latency_until: LatencyUntil,
    pub latency_ms: Option<Latency>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    Completed,
    Interrupted,
    TargetLost,
}

/// What stops a message's clock and makes it count as accepted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum LatencyUntil {
    Reply,
    /// The local kernel took the bytes.
    Written,
}

/// In milliseconds.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Latency {
    pub p50: f64,
    pub p90: f64,
    pub p99: f64,
    pub p99_9: f64,
    pub max: f64,
}

impl Report {
    /// Why the run counts as failed, if it does.
    pub fn failure(&self) -> Option<String> {
        let target = &self.target;
        if self.ended == Ending::TargetLost {
            Some(format!("lost {target} and could not reconnect; check the listener, or raise --timeout"))
        } else {
            (self.accepted == 0).then(|| format!("{target} accepted nothing; the report's counts show why"))
        }
    }

    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("a report has only numbers and strings as keys")
    }

    /// Call once every thread is done.
    pub(crate) fn new(
        profile: Profile,
        schedule: &Schedule,
        tally: &mut Tally,
        (connections, threads): (usize, usize),
        interrupted: bool,
    ) -> Self {
        let now = Instant::now();
        // Some connections giving up loses nothing if others finish the work.
        let ended = match (interrupted, tally.gave_up && !schedule.is_finished(now)) {
            (true, _) => Ending::Interrupted,
            (false, true) => Ending::TargetLost,
            (false, false) => Ending::Completed,
        };
        tally.settle(schedule, now);
        let seconds = schedule.measured_time(tally.last_answer).as_secs_f64();
        let per_second = |amount: u64| if seconds > 0.0 { amount as f64 / seconds } else { 0.0 };
        Self {
            protocol: profile.name,
            target: profile.target,
            connections,
            threads,
            rate: schedule.plan().rate.map(u64::from),
            ended,
            seconds,
            accepted: tally.accepted,
            accepted_bytes: tally.accepted_bytes,
            messages_per_second: per_second(tally.accepted),
            megabytes_per_second: per_second(tally.accepted_bytes) / f64::from(1 << 20),
            refused: tally.refused.clone(),
            errors: by_cause(&tally.errors),
            unanswered: tally.unanswered,
            unsent: tally.unsent,
            connection_errors: by_cause(&tally.connection_errors),
            reconnects: tally.reconnects,
            latency_until: profile.latency_until,
            latency_ms: Latency::of(&tally.latency_ns),
        }
    }

    fn write_counts(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut row = |label, count: u64, detail: &dyn fmt::Display| match count {
            0 => Ok(()),
            _ => writeln!(f, "{label:<12}{count} {detail}"),
        };
        for (status, &count) in &self.refused {
            row("Refused", count, &format_args!("with status {status}"))?;
        }
        for (cause, &count) in &self.errors {
            row("Errors", count, &format_args!("({cause})"))?;
        }
        row("Unanswered", self.unanswered, &"still under way at the end")?;
        row("Unsent", self.unsent, &"due but never sent: the target, or this generator, fell behind the rate")?;
        for (cause, &count) in &self.connection_errors {
            row("Connections", count, &format_args!("failed ({cause})"))?;
        }
        row("Connections", self.reconnects, &"made again")
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let pace = self.rate.map_or("closed loop".into(), |rate| format!("fixed rate of {rate}/s"));
        let ending = match self.ended {
            Ending::Completed => "",
            Ending::Interrupted => ", interrupted",
            Ending::TargetLost => ", until the target was lost",
        };
        writeln!(f, "Target      {} ({})", self.target, self.protocol)?;
        writeln!(f, "Load        {pace}; connections: {}, threads: {}", self.connections, self.threads)?;
        writeln!(f, "Measured    {:.2} s{ending}", self.seconds)?;
        writeln!(f, "Throughput  {:.1} messages/s, {:.2} MB/s", self.messages_per_second, self.megabytes_per_second)?;
        writeln!(f, "Accepted    {}", self.accepted)?;
        self.write_counts(f)?;
        if let Some(Latency { p50, p90, p99, p99_9, max }) = self.latency_ms {
            writeln!(f, "Latency ms  p50 {p50:.3}  p90 {p90:.3}  p99 {p99:.3}  p99.9 {p99_9:.3}  max {max:.3}")?;
            f.write_str(match self.rate {
                Some(_) => "\nLatency counts from when each message was due.\n",
                None => "\nA closed loop sends less during a stall, which hides it. Use --rate to judge latency.\n",
            })?;
            if self.unanswered + self.unsent > 0 {
                writeln!(
                    f,
                    "It includes unanswered and unsent messages at their wait so far, so it is a lower bound."
                )?;
            }
            if self.latency_until == LatencyUntil::Written {
                writeln!(
                    f,
                    "This protocol has no acknowledgement: latency is the time until the kernel took the bytes,"
                )?;
                writeln!(f, "and \"accepted\" means no more than that. Compare with what the listener counted.")?;
            }
        }
        Ok(())
    }
}

impl Latency {
    fn of(histogram_ns: &Histogram<u64>) -> Option<Self> {
        let at = |quantile| histogram_ns.value_at_quantile(quantile) as f64 / 1e6;
        (!histogram_ns.is_empty()).then(|| Self {
            p50: at(0.5),
            p90: at(0.9),
            p99: at(0.99),
            p99_9: at(0.999),
            max: at(1.0),
        })
    }
}

fn by_cause(counts: &BTreeMap<Failure, u64>) -> BTreeMap<String, u64> {
    counts.iter().map(|(failure, &count)| (failure.to_string(), count)).collect()
}
