//! The vote on the flow at a cold start. Every voter counts for itself, and compare-and-set settles any race.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Ballot {
    /// A digest of the voter's flow, or `None` for the one that ZooKeeper has.
    pub flow: Option<String>,
    /// How many changes the voter's flow has been through.
    pub changes: u64,
    /// The voter has waited for as long as it will.
    pub is_due: bool,
}

/// The ballot whose flow has won, once the vote is over. A tie goes to ZooKeeper's flow, and then to the most changed.
pub fn count<'a>(ballots: &[&'a Ballot], candidates: usize) -> Option<&'a Ballot> {
    let is_over =
        ballots.len() >= candidates || ballots.iter().any(|it| it.is_due) || ballots.iter().all(|it| it.flow.is_none());
    let votes = |ballot: &Ballot| ballots.iter().filter(|other| other.flow == ballot.flow).count();
    ballots.iter().copied().filter(|_| is_over).max_by_key(|it| (votes(it), it.flow.is_none(), it.changes, &it.flow))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_most_votes_win_once_enough_have_voted_or_one_has_waited_enough() {
        let ballot = |flow: &str, changes| Ballot { flow: Some(flow.into()), changes, is_due: false };
        let (a, b, kept) = (ballot("a", 1), ballot("b", 9), Ballot::default());
        assert_eq!(count(&[&a, &b], 3), None);
        assert_eq!(count(&[&a, &b, &a], 3), Some(&a));
        assert_eq!(count(&[&b, &Ballot { is_due: true, ..a.clone() }], 3), Some(&b));
        assert_eq!(count(&[&b, &kept], 2), Some(&kept));
        assert_eq!(count(&[&kept], 3), Some(&kept));
    }
}
