//! The real schedule, worker and tally against a pretended server, on a paused clock.

use std::num::NonZeroU64;
use std::ops::Range;

use tokio::task::{LocalSet, spawn_local};
use tokio::time::sleep_until;

use super::*;
use crate::protocol::{Profile, Receipt};
use crate::report::{Ending, LatencyUntil, Report};
use crate::schedule::Plan;

#[tokio::test(start_paused = true)]
async fn a_stall_shows_at_a_fixed_rate_and_hides_in_a_closed_loop() {
    let server = || Server { stalled_ms: 4000..6000, ..Server::new() };
    let open = simulate(server(), plan(100), None).await;
    assert_eq!((open.accepted, open.unsent, open.unanswered), (1000, 0, 0));
    // The 200 messages due during the stall wait from 2 s down to 0.2 s, so the 100th worst waits 1.1 s.
    let latency = open.latency_ms.unwrap();
    assert_near(latency.p50, 1.0);
    assert_near(latency.p90, 1101.0);
    assert_near(latency.max, 2001.0);

    let latency = simulate(server(), plan(0), None).await.latency_ms.unwrap();
    assert_near(latency.p99_9, 1.0);
    assert_near(latency.max, 2001.0);
}

#[tokio::test(start_paused = true)]
async fn a_stall_that_outlasts_the_run_is_reported() {
    let report = simulate(Server { stalled_ms: 4000..60_000, ..Server::new() }, plan(100), None).await;
    assert_eq!((report.accepted, report.unanswered, report.unsent), (400, 1, 599));
    assert_near(report.messages_per_second, 40.0);
    let latency = report.latency_ms.unwrap();
    assert_near(latency.p50, 1000.0);
    assert_near(latency.max, 8000.0);
}

#[tokio::test(start_paused = true)]
async fn timeouts_are_errors_and_stay_in_the_percentiles() {
    let plan = Plan { timeout: Duration::from_secs(3), ..plan(0) };
    let report = simulate(Server { stalled_ms: 0..4000, ..Server::new() }, plan, None).await;
    assert_eq!((report.errors["timed out"], report.reconnects), (1, 1));
    assert_near(report.latency_ms.unwrap().max, 3000.0);
}

#[tokio::test(start_paused = true)]
async fn the_warm_up_is_sent_but_not_measured() {
    for (rate, sent, seconds) in [(100, 250, 0.5), (0, 1050, 0.05)] {
        let plan = Plan { warm_up: Duration::from_secs(2), duration: None, count: Some(50), ..plan(rate) };
        let server = Server { stalled_ms: 0..1000, ..Server::new() };
        let received = Arc::clone(&server.received);
        let report = simulate(server, plan, None).await;
        assert_eq!((report.accepted, received.lock().unwrap().len()), (50, sent));
        assert_near(report.seconds, seconds);
        assert_near(report.latency_ms.unwrap().max, 1.0);
    }
}

#[tokio::test(start_paused = true)]
async fn a_backlog_is_batched_in_order_and_split_at_the_warm_up() {
    let plan = Plan { warm_up: Duration::from_secs(1), ..plan(333) };
    let server = Server { stalled_ms: 500..1500, batch_max: 64, ..Server::new() };
    let received = Arc::clone(&server.received);
    assert_eq!(simulate(server, plan, None).await.accepted, 3330);
    assert!(received.lock().unwrap().iter().copied().eq(0..3663));
}

#[tokio::test(start_paused = true)]
async fn an_interrupted_run_reports_what_was_due_until_then() {
    let report = simulate(Server { stalled_ms: 2000..60_000, ..Server::new() }, plan(100), Some(3000)).await;
    assert_eq!((report.accepted, report.unanswered, report.unsent), (200, 1, 99));
    assert_near(report.seconds, 3.0);
}

#[tokio::test(start_paused = true)]
async fn an_outage_costs_latency_and_the_run_goes_on() {
    let report = simulate(Server { down_ms: 1000..3000, ..Server::new() }, plan(100), None).await;
    assert_eq!((report.accepted, report.errors["connection closed"], report.reconnects), (999, 1, 1));
    assert_eq!(report.connection_errors["connection refused"], 40);
    assert_near(report.latency_ms.unwrap().max, 1991.0);
}

#[tokio::test(start_paused = true)]
async fn a_counted_run_fails_when_the_target_stays_away() {
    let plan = Plan { duration: None, count: Some(500), ..plan(100) };
    let report = simulate(Server { down_ms: 1000..u64::MAX, ..Server::new() }, plan, None).await;
    assert_eq!((report.ended, report.accepted, report.unsent), (Ending::TargetLost, 100, 399));
    assert!(report.failure().is_some());
}

#[tokio::test(start_paused = true)]
async fn a_target_that_keeps_hanging_up_is_not_flooded_with_connections() {
    let report = simulate(Server { hangs_up: true, ..Server::new() }, plan(0), None).await;
    assert_near(report.reconnects as f64, 198.0);
    assert_eq!(report.connection_errors["connection closed"], report.reconnects);
}

#[tokio::test(start_paused = true)]
async fn an_impossible_rate_is_all_accounted_for() {
    let report = simulate(Server::new(), plan(1_000_000_000), None).await;
    assert_eq!((report.accepted, report.accepted + report.unsent), (10_000, 10_000_000_000));
    assert_near(report.latency_ms.unwrap().p50, 5000.0);
}

/// Ten seconds at `rate`, or in a closed loop for 0.
fn plan(rate: u64) -> Plan {
    let (duration, timeout) = (Some(Duration::from_secs(10)), Duration::from_secs(30));
    Plan { warm_up: Duration::ZERO, duration, count: None, rate: NonZeroU64::new(rate), timeout }
}

async fn simulate(server: Server, plan: Plan, interrupt_ms: Option<u64>) -> Report {
    let (schedule, tally) = (Arc::new(Schedule::new(plan, server.start)), SharedTally::new());
    let profile = server.profile();
    let worker = Worker::new(Arc::new(server), Arc::clone(&schedule), tally.clone(), PausedAlarm);
    let run = async {
        if let Some(ms) = interrupt_ms {
            let schedule = Arc::clone(&schedule);
            spawn_local(async move {
                sleep(Duration::from_millis(ms)).await;
                schedule.stop(Instant::now());
            });
        }
        worker.run(vec![Some(())]).await;
    };
    LocalSet::new().run_until(run).await;
    Report::new(profile, &schedule, &mut tally.lock(), (1, 1), interrupt_ms.is_some())
}

#[track_caller]
fn assert_near(actual: f64, expected: f64) {
    assert!((actual - expected).abs() <= expected * 0.01, "{actual} is not within 1% of {expected}");
}

struct PausedAlarm;

impl Alarm for PausedAlarm {
    async fn sleep_until(&mut self, deadline: Instant) {
        sleep_until(deadline).await;
    }
}

/// Answers in 1 ms, unless it is stalled or down.
struct Server {
    start: Instant,
    stalled_ms: Range<u64>,
    down_ms: Range<u64>,
    hangs_up: bool,
    batch_max: u64,
    received: Arc<Mutex<Vec<u64>>>,
}

impl Server {
    fn new() -> Self {
        Self {
            start: Instant::now(),
            stalled_ms: 0..0,
            down_ms: 0..0,
            hangs_up: false,
            batch_max: 1,
            received: Arc::default(),
        }
    }

    fn is_in(&self, period_ms: &Range<u64>) -> bool {
        period_ms.contains(&(self.start.elapsed().as_millis() as u64))
    }
}

impl Protocol for Server {
    type Connection = ();

    fn profile(&self) -> Profile {
        Profile { name: "test", target: "test".into(), latency_until: LatencyUntil::Reply, batch_max: self.batch_max }
    }

    async fn connect(&self) -> Result<(), Failure> {
        if self.is_in(&self.down_ms) { Err(Failure::Refused) } else { Ok(()) }
    }

    async fn send(&self, (): &mut (), sequences: Range<u64>) -> Result<Receipt, Failure> {
        if self.is_in(&self.down_ms) {
            return Err(Failure::Closed);
        }
        if self.is_in(&self.stalled_ms) {
            sleep_until(self.start + Duration::from_millis(self.stalled_ms.end)).await;
        }
        sleep(Duration::from_millis(1)).await;
        self.received.lock().unwrap().extend(sequences);
        Ok(Receipt::accepted(1))
    }

    fn check(&self, (): &mut ()) -> Result<(), Failure> {
        if self.hangs_up { Err(Failure::Closed) } else { Ok(()) }
    }
}
