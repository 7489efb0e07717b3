//! Where the FlowFiles of one run gather: with its input, without any, or in batches that commit on the way.

use crate::database::{Cause, Outcome};
use crate::turns::{Turn, put_back};
use penstock_api::expression::Scope;
use penstock_api::{Attribute, Content, Context, Event, FlowFile, Origin, Relationship, Result, Session};

/// Keys and values of the component's own state.
pub type State = Vec<(String, String)>;

pub struct Outlet<'a> {
    turn: Turn,
    to: Relationship,
    /// Where the content comes from, unless it was made here.
    uri: Option<&'a str>,
    /// Whether there may be so many that they must be able to spill to disk.
    is_split: bool,
    /// Zero if all commit together.
    batch_size: usize,
    batch: Option<Session>,
    held: Vec<FlowFile>,
    /// The parent of a source's FlowFiles once too many are held, since only children spill.
    carrier: Option<FlowFile>,
    count: u64,
    cx: &'a Context,
}

impl<'a> Outlet<'a> {
    pub fn new(turn: Turn, to: Relationship, uri: Option<&'a str>, cx: &'a Context) -> Outlet<'a> {
        Outlet { turn, to, uri, is_split: false, batch_size: 0, batch: None, held: vec![], carrier: None, count: 0, cx }
    }

    pub fn split(&mut self, is_split: bool, batch_size: usize) {
        (self.is_split, self.batch_size) = (is_split, batch_size);
    }

    pub fn input(&mut self) -> Option<&mut FlowFile> {
        self.turn.input.as_mut()
    }

    pub fn scope(&self) -> &dyn Scope {
        self.turn.input.as_ref().map_or(&(), |file| file)
    }

    pub fn state(&self, key: &str) -> Option<String> {
        self.turn.session.state(self.cx.own_state(), key).map(|bytes| String::from_utf8_lossy(&bytes).into())
    }

    /// How many have been added.
    pub fn count(&self) -> u64 {
        self.count
    }

    pub async fn add(&mut self, content: Content) -> Result<&mut FlowFile> {
        const MAX_HELD: usize = 1000;
        self.count += 1;
        if self.batch_size > 0 && self.batch.is_none() {
            self.batch = Some(self.cx.begin().await?);
        }
        let (is_batched, session) = (self.batch.is_some(), self.batch.as_mut().unwrap_or(&mut self.turn.session));
        let born = |session: &mut Session, content| match self.uri {
            Some(uri) => session.receive(&Origin::new(uri), content),
            None => session.create(content),
        };
        let file = match self.turn.input.as_mut() {
            Some(input) if is_batched => self.held.push_mut(session.fork(input, content)),
            Some(input) if self.is_split => {
                self.uri.filter(|_| self.count == 1).map(|uri| input.report(Event::Fetch, uri));
                return input.child(self.to, content).await;
            }
            Some(input) => input.child(self.to, content).await?,
            None if is_batched || self.held.len() < MAX_HELD => return Ok(self.held.push_mut(born(session, content))),
            None => {
                let carrier = self.carrier.get_or_insert_with(|| born(session, Content::default()));
                let child = carrier.child(self.to, content).await?;
                let name = child.uuid().to_owned();
                return Ok(child.set(Attribute::FILENAME, name));
            }
        };
        self.uri.map(|uri| file.report(Event::Fetch, uri));
        Ok(file)
    }

    /// Sets what is known only at the end. In batches, where some have left already, none gets it.
    pub fn set_on_all(&mut self, key: &str, value: &str) {
        if self.batch_size == 0 {
            self.held.iter_mut().for_each(|file| _ = file.set(key, value));
            self.turn
                .input
                .iter_mut()
                .chain(&mut self.carrier)
                .for_each(|parent| _ = parent.set_on_children(key, value));
        }
    }

    /// Commits a batch if it is full, together with the state that goes with it.
    pub async fn pass_on(&mut self, state: impl FnOnce() -> State) -> Result<()> {
        let Some(mut batch) = self.batch.take_if(|_| self.held.len() >= self.batch_size) else { return Ok(()) };
        hand_over(&mut batch, &mut self.held, self.to, state(), self.cx)?;
        batch.commit().await.map(drop)
    }

    /// Commits the rest with the state, and sends the input on. After a failure, it keeps only the input.
    pub async fn end(self, outcome: Outcome<(Relationship, State)>, told_in: Option<Attribute>) -> Result<()> {
        let Outlet { turn: Turn { mut session, input, permit: _permit }, mut batch, mut held, carrier, cx, .. } = self;
        match (outcome, input) {
            (Ok((to, state)), input) => {
                hand_over(batch.as_mut().unwrap_or(&mut session), &mut held, self.to, state, cx)?;
                if let Some(batch) = batch {
                    batch.commit().await?;
                }
                carrier.into_iter().for_each(|carrier| session.route(carrier, Relationship::REMOVE));
                input.into_iter().for_each(|input| _ = session.conclude(input, Ok(to)));
            }
            (Err(failure), Some(input)) if failure.cause != Cause::Unavailable => {
                let error = told_in.into_iter().fold(failure.error, |error, key| error.told_in(key));
                session.conclude(input, Err(error));
            }
            (Err(failure), input) => {
                if !cx.is_stopping() {
                    cx.error(failure.error);
                }
                put_back(&mut session, input);
                cx.back_off();
                return Ok(());
            }
        }
        session.commit().await.map(drop)
    }
}

fn hand_over(
    session: &mut Session,
    files: &mut Vec<FlowFile>,
    to: Relationship,
    state: State,
    cx: &Context,
) -> Result<()> {
    files.drain(..).for_each(|file| session.route(file, to));
    for (key, value) in state {
        if session.state(cx.own_state(), &key).is_none_or(|old| *old != *value.as_bytes()) {
            session.set_state(cx.own_state(), &key, Some(value.as_bytes()))?;
        }
    }
    Ok(())
}
