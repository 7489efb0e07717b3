//! Kills, power cuts and changes in the number of shards, at both ends. `PENSTOCK_SEEDS` is how many seeds to run.

use crate::node::{MAX_SHARDS, Pair};

#[test]
fn each_flowfile_arrives_exactly_once() {
    let seeds = std::env::var("PENSTOCK_SEEDS").map_or(12, |seeds| seeds.parse().expect("PENSTOCK_SEEDS"));
    let mut in_doubt = 0;
    for seed in 0..seeds {
        let (mut random, mut pair) = (fastrand::Rng::with_seed(seed), Pair::new(seed, seed % 2 == 1));
        pair.sender.start(random.usize(1..=MAX_SHARDS));
        pair.receiver.start(random.usize(1..=MAX_SHARDS));
        let mut count = 0;
        for crash in 1..=8 {
            count = pair.make(crash * 8);
            // Most crashes come while FlowFiles are in flight, and the rest during a recovery.
            if random.u8(..4) > 0 {
                pair.run_until(|pair| pair.in_flight() > Some(0) || pair.receiver.queued(0) >= Some(count.into()));
            }
            (0..random.u8(..40)).for_each(|_| pair.step());
            in_doubt += pair.in_flight().unwrap_or(0);
            let victims = random.u8(1..4);
            for (bit, node) in [(1, &mut pair.sender), (2, &mut pair.receiver)] {
                match (victims & bit != 0, random.usize(1..=MAX_SHARDS)) {
                    (false, _) => {}
                    (true, shards) if random.u8(..4) == 0 => node.start(shards),
                    (true, shards) => node.cut_power(shards),
                }
            }
        }
        pair.deliver(count);
        let mut arrived = pair.arrived();
        arrived.sort();
        assert_eq!(arrived, Vec::from_iter(0..count), "seed {seed}");
    }
    assert!(in_doubt > 0, "no crash left anything in doubt");
}
