//! quinn's BBR, held to what the path has been seen to carry.
//!
//! BBR does not take loss for congestion, which is what a bad link needs. But quinn's misjudges acknowledgements that
//! cover many packets, and its window then grows until it overflows a router's queue or the receiver's socket.

use std::any::Any;
use std::sync::Arc;
use std::time::{Duration, Instant};

use quinn_proto::RttEstimator;
use quinn_proto::congestion::{BbrConfig, Controller, ControllerFactory};

pub(super) struct Bounded;

impl ControllerFactory for Bounded {
    fn build(self: Arc<Self>, now: Instant, mtu: u16) -> Box<dyn Controller> {
        Box::new(BoundedBbr { bbr: Arc::new(BbrConfig::default()).build(now, mtu), bound: Bound::new(now) })
    }
}

struct BoundedBbr {
    bbr: Box<dyn Controller>,
    bound: Bound,
}

/// A multiple of the most that was delivered in one of the last few rounds.
#[derive(Clone)]
struct Bound {
    began: Instant,
    acked_bytes: u64,
    /// Newest first.
    rounds: [u64; 10],
    bytes: u64,
}

/// Above 1, so that the window can grow.
const GAIN: u64 = 2;
const LEAST_BYTES: u64 = 64 << 10;
/// A round is the least round trip and this, which is about how long a busy shard takes to answer.
const SLACK: Duration = Duration::from_millis(2);

impl Bound {
    fn new(now: Instant) -> Bound {
        Bound { began: now, acked_bytes: 0, rounds: [0; 10], bytes: LEAST_BYTES }
    }

    fn acknowledge(&mut self, now: Instant, bytes: u64, least_rtt: Duration, app_limited: bool) {
        let (round, elapsed) = (least_rtt + SLACK, now.saturating_duration_since(self.began));
        if elapsed >= round {
            let delivered = (self.acked_bytes as f64 * round.div_duration_f64(elapsed)) as u64;
            // A sender that had little to send has learnt nothing of the path.
            if !app_limited || GAIN * delivered > self.bytes {
                self.rounds.rotate_right(1);
                self.rounds[0] = delivered;
                self.bytes = self.rounds.iter().fold(LEAST_BYTES, |most, round| most.max(GAIN * round));
            }
            (self.began, self.acked_bytes) = (now, 0);
        }
        self.acked_bytes += bytes;
    }
}

impl Controller for BoundedBbr {
    fn on_sent(&mut self, now: Instant, bytes: u64, last_packet_number: u64) {
        self.bbr.on_sent(now, bytes, last_packet_number);
    }

    fn on_ack(&mut self, now: Instant, sent: Instant, bytes: u64, app_limited: bool, rtt: &RttEstimator) {
        self.bound.acknowledge(now, bytes, rtt.min(), app_limited);
        self.bbr.on_ack(now, sent, bytes, app_limited, rtt);
    }

    fn on_end_acks(&mut self, now: Instant, in_flight: u64, app_limited: bool, largest_acked: Option<u64>) {
        self.bbr.on_end_acks(now, in_flight, app_limited, largest_acked);
    }

    fn on_congestion_event(&mut self, now: Instant, sent: Instant, is_persistent: bool, lost_bytes: u64) {
        self.bbr.on_congestion_event(now, sent, is_persistent, lost_bytes);
    }

    fn on_mtu_update(&mut self, mtu: u16) {
        self.bbr.on_mtu_update(mtu);
    }

    fn window(&self) -> u64 {
        self.bbr.window().min(self.bound.bytes)
    }

    fn clone_box(&self) -> Box<dyn Controller> {
        Box::new(BoundedBbr { bbr: self.bbr.clone_box(), bound: self.bound.clone() })
    }

    fn initial_window(&self) -> u64 {
        self.bbr.initial_window().min(LEAST_BYTES)
    }

    fn into_any(self: Box<Self>) -> Box<dyn Any> {
        self
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_bound_follows_the_path_up_and_down_and_outlasts_a_lull() {
        let (mut now, rtt) = (Instant::now(), Duration::from_millis(98));
        let mut bound = Bound::new(now);
        let mut settle = |bytes_per_round: u64, app_limited| {
            for _ in 0..200 {
                now += Duration::from_millis(10);
                bound.acknowledge(now, bound.bytes.min(bytes_per_round) / 10, rtt, app_limited);
            }
            bound.bytes
        };
        assert_eq!(settle(5_000_000, false), 10_000_000);
        assert_eq!(settle(1000, true), 10_000_000);
        assert_eq!(settle(100_000, false), 200_000);
    }
}
