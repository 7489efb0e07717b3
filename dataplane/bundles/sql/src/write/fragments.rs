//! The statements of transactions that are not complete yet.

use super::delivery::Unit;
use crate::database::Failure;
use penstock_api::{FlowFile, Parked, Session};
use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

/// They stay in their queue, parked.
#[derive(Default)]
pub struct Gathering {
    by_identifier: HashMap<String, Transaction>,
    parked: usize,
}

struct Transaction {
    count: usize,
    by_index: BTreeMap<u32, Parked>,
    last_came: Duration,
}

pub enum Gathered {
    Waiting,
    /// In the order of their indexes.
    Whole(Unit),
    Broken(Unit, Failure),
}

/// That of a FlowFile that is one of several.
pub fn identifier(file: &FlowFile) -> Option<&str> {
    file.get("fragment.identifier").filter(|_| file.get("fragment.count").is_some_and(|count| count != "1"))
}

impl Gathering {
    pub fn add(&mut self, file: FlowFile, session: &mut Session, now: Duration) -> Gathered {
        let Some(id) = identifier(&file).map(str::to_owned) else { return Gathered::Whole(vec![file]) };
        let number = |name| file.get(name).and_then(|text| text.parse::<u32>().ok());
        let known = self.by_identifier.get(&id);
        let fits = |&(count, index): &(u32, u32)| {
            count > 0 && known.is_none_or(|it| it.count == count as usize && !it.by_index.contains_key(&index))
        };
        let Some((count, index)) = number("fragment.count").zip(number("fragment.index")).filter(fits) else {
            let mut files = self.resume(&id, session);
            files.push(file);
            let why =
                "its transaction's fragments need one positive `fragment.count`, and each its own `fragment.index`";
            return Gathered::Broken(files, Failure::refused(why));
        };
        let new = || Transaction { count: count as usize, by_index: BTreeMap::new(), last_came: now };
        let transaction = self.by_identifier.entry(id.clone()).or_insert_with(new);
        transaction.by_index.insert(index, session.park(file));
        (transaction.last_came, self.parked) = (now, self.parked + 1);
        if transaction.by_index.len() < transaction.count {
            Gathered::Waiting
        } else {
            Gathered::Whole(self.resume(&id, session))
        }
    }

    /// When the one that has waited longest got its latest fragment.
    pub fn oldest(&self) -> Option<Duration> {
        self.by_identifier.values().map(|transaction| transaction.last_came).min()
    }

    /// One that has had no fragment since a time, or the oldest if too many fragments wait.
    pub fn give_up(&mut self, since: Option<Duration>, session: &mut Session) -> Option<(Unit, Failure)> {
        const MAX_PARKED: usize = 200_000;
        let why = match since {
            _ if self.parked > MAX_PARKED => format!("more than {MAX_PARKED} fragments wait for their transactions"),
            Some(since) if self.oldest()? <= since => "the rest of its transaction did not come in time".into(),
            _ => return None,
        };
        let id = self.by_identifier.iter().min_by_key(|(_, transaction)| transaction.last_came)?.0.clone();
        Some((self.resume(&id, session), Failure::refused(why)))
    }

    fn resume(&mut self, id: &str, session: &mut Session) -> Unit {
        let tickets = self.by_identifier.remove(id).map(|transaction| transaction.by_index).unwrap_or_default();
        self.parked -= tickets.len();
        tickets.into_values().map(|ticket| session.resume(ticket)).collect()
    }
}
