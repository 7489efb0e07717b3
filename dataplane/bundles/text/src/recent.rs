//! A few compiled values, by the text that they were compiled from.

use std::cell::RefCell;
use std::collections::HashMap;

pub struct Recent<T> {
    known: RefCell<HashMap<String, T>>,
    capacity: usize,
}

impl<T> Recent<T> {
    pub fn new(capacity: usize) -> Recent<T> {
        Recent { known: RefCell::default(), capacity }
    }
}

impl<T: Clone> Recent<T> {
    pub fn get(&self, text: &str) -> Option<T> {
        self.known.borrow().get(text).cloned()
    }

    /// Forgets an arbitrary one if it is full.
    pub fn keep(&self, text: &str, value: T) -> T {
        let mut known = self.known.borrow_mut();
        if known.len() >= self.capacity {
            known.extract_if(|_, _| true).next();
        }
        known.insert(text.to_owned(), value.clone());
        value
    }
}

impl<T> Default for Recent<T> {
    fn default() -> Recent<T> {
        Recent::new(64)
    }
}
