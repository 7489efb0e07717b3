//! Slowing those who guess at passwords.

use crate::{Error, Result};
use std::collections::HashMap;
use std::hash::BuildHasher;
use std::net::{IpAddr, Ipv6Addr};
use std::time::{Duration, Instant};

/// Each failure puts its user and its address in debt for a time, and too much debt refuses the next attempt.
///
/// One address cannot lock a user out of another, since it runs into its own limit long before the user's.
#[derive(Default)]
pub struct Throttle {
    /// Failures come no faster than Argon2 runs, and are paid off within a minute, which bounds this.
    paid_at: HashMap<Debtor, Instant>,
}

impl Throttle {
    pub fn check(&self, address: IpAddr, identity: &str, now: Instant) -> Result<()> {
        let waits = self.debtors(address, identity).map(|(debtor, cost)| {
            let debt = self.paid_at.get(&debtor).map_or(Duration::ZERO, |at| at.saturating_duration_since(now));
            (debt + cost).saturating_sub(MOST_DEBT)
        });
        match waits.into_iter().max().filter(|wait| !wait.is_zero()) {
            Some(wait) => Err(Error::Throttled { seconds: wait.as_secs_f64().ceil() as u64 }),
            None => Ok(()),
        }
    }

    pub fn fail(&mut self, address: IpAddr, identity: &str, now: Instant) {
        self.paid_at.retain(|_, at| *at > now);
        for (debtor, cost) in self.debtors(address, identity) {
            *self.paid_at.entry(debtor).or_insert(now) += cost;
        }
    }

    fn debtors(&self, address: IpAddr, identity: &str) -> [(Debtor, Duration); 3] {
        let (address, user) = (Some(network(address)), Some(self.paid_at.hasher().hash_one(identity)));
        [((address, user), MOST_DEBT / 5), ((address, None), MOST_DEBT / 20), ((None, user), MOST_DEBT / 60)]
    }
}

/// An IPv6 host has a whole /64 to itself.
pub fn network(address: IpAddr) -> IpAddr {
    match address.to_canonical() {
        IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).into(),
        address => address,
    }
}

const MOST_DEBT: Duration = Duration::from_secs(60);

type Debtor = (Option<IpAddr>, Option<u64>);

#[cfg(test)]
mod tests {
    use super::*;

    /// How many of these attempts, all at once, get as far as being checked.
    fn tried(throttle: &mut Throttle, now: Instant, attempt: impl Fn(u16) -> (String, String)) -> usize {
        let allowed = (0..200).map(attempt).filter(|(address, user)| {
            let address = address.parse().unwrap();
            throttle.check(address, user, now).map(|()| throttle.fail(address, user, now)).is_ok()
        });
        allowed.count()
    }

    #[test]
    fn guesses_are_limited_by_user_by_address_and_by_both() {
        let (now, fresh) = (Instant::now(), Throttle::default);
        assert_eq!(tried(&mut fresh(), now, |n| (format!("2001:db8::{n:x}"), "ann".into())), 5);
        assert_eq!(tried(&mut fresh(), now, |n| ("192.0.2.1".into(), format!("user {n}"))), 20);
        assert_eq!(tried(&mut fresh(), now, |n| (format!("192.0.2.{n}"), "ann".into())), 60);
    }

    #[test]
    fn debt_is_paid_by_waiting_and_does_not_reach_another_address() {
        let (now, mut throttle) = (Instant::now(), Throttle::default());
        let guess = |_| ("192.0.2.1".into(), "ann".into());
        tried(&mut throttle, now, guess);
        assert!(matches!(throttle.check([192, 0, 2, 1].into(), "ann", now), Err(Error::Throttled { seconds: 12 })));
        assert!(throttle.check([192, 0, 2, 2].into(), "ann", now).is_ok());
        assert_eq!(tried(&mut throttle, now + Duration::from_secs(12), guess), 1);
        assert_eq!(tried(&mut throttle, now + Duration::from_secs(600), guess), 5);
    }
}
