//! Arguments that are costly to read from text: once at compile time if literal, and otherwise through a small cache.

use crate::EvalError;
use crate::java_regex::{Regex, Replacement};
use crate::node::{Env, Node};
use std::any::Any;
use std::cell::RefCell;
use std::collections::VecDeque;
use std::ops::Deref;
use std::rc::Rc;

pub(crate) trait Prepare: Any + Send + Sync + Sized {
    fn prepare(text: &str) -> Result<Self, EvalError>;
}

pub(crate) enum Ready<'a, T> {
    Literal(&'a T),
    Computed(Rc<T>),
}

/// Turns a literal argument into its prepared node.
pub(crate) fn literal<T: Prepare>(text: &str) -> Result<Node, EvalError> {
    Ok(Node::Prepared(Box::new(T::prepare(text)?)))
}

impl Node {
    #[inline]
    pub(crate) fn prepared<T: Prepare>(&self, env: &Env) -> Result<Option<Ready<'_, T>>, EvalError> {
        match self {
            Self::Prepared(ready) => {
                Ok(Some(Ready::Literal(ready.downcast_ref().expect("a function reads the type it declares"))))
            }
            _ => self.text(env)?.map(|text| cached(&text).map(Ready::Computed)).transpose(),
        }
    }
}

impl<T> Deref for Ready<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        match self {
            Self::Literal(ready) => ready,
            Self::Computed(ready) => ready,
        }
    }
}

impl Prepare for Regex {
    fn prepare(text: &str) -> Result<Self, EvalError> {
        Self::new(text).map_err(EvalError::new)
    }
}

impl Prepare for Replacement {
    fn prepare(text: &str) -> Result<Self, EvalError> {
        Ok(Self::new(text))
    }
}

pub(crate) fn cached<T: Prepare>(text: &str) -> Result<Rc<T>, EvalError> {
    const MAX_ENTRIES: usize = 32;
    const MAX_KEY_BYTES: usize = 4096;
    type Entry = (Box<str>, Rc<dyn Any>);
    thread_local!(static RECENT: RefCell<VecDeque<Entry>> = const { RefCell::new(VecDeque::new()) });

    let hit = RECENT.with_borrow(|recent| {
        recent.iter().filter(|(key, _)| **key == *text).find_map(|(_, ready)| Rc::clone(ready).downcast().ok())
    });
    if let Some(ready) = hit {
        return Ok(ready);
    }
    let ready = Rc::new(T::prepare(text)?);
    if text.len() <= MAX_KEY_BYTES {
        RECENT.with_borrow_mut(|recent| {
            recent.truncate(MAX_ENTRIES - 1);
            recent.push_front((text.into(), ready.clone()));
        });
    }
    Ok(ready)
}
