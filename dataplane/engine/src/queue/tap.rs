//! Catches the next few FlowFiles that enter a queue, for someone to look at.

use penstock_storage::{Record, Signal};
use std::cell::RefCell;
use std::rc::Rc;

pub(crate) struct Tap {
    most: usize,
    caught: RefCell<Vec<Record>>,
    grown: Signal,
}

impl Tap {
    pub fn new(most: usize) -> Tap {
        Tap { most, caught: RefCell::default(), grown: Signal::default() }
    }

    #[cold]
    pub fn offer(taps: &[Rc<Tap>], record: &Record) {
        for tap in taps.iter().filter(|tap| !tap.is_full()) {
            tap.caught.borrow_mut().push(record.clone());
            tap.grown.notify();
        }
    }

    pub async fn filled(&self) {
        self.grown.until(|| self.is_full()).await;
    }

    pub fn take(&self) -> Vec<Record> {
        self.caught.take()
    }

    fn is_full(&self) -> bool {
        self.caught.borrow().len() >= self.most
    }
}
