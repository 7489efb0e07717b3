//! The counters of record processors.

use penstock_api::{Context, Counter};
use std::cell::OnceCell;

/// A counter that is looked up once.
#[derive(Default)]
pub struct Tally(OnceCell<Counter>);

impl Tally {
    pub fn add(&self, cx: &Context, name: &str, amount: u64) {
        self.0.get_or_init(|| cx.counter(name)).add(amount as i64);
    }
}
