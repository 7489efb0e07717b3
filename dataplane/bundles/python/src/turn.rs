//! One order to a worker, with the session in which all that comes of it is committed.

use crate::crew::Shift;
use crate::process::{Deadline, Process};
use crate::protocol::{Call, Level, Move, PIECE_BYTES, State};
use crate::records::Recoding;
use futures_lite::future::or;
use penstock_api::expression::Scope;
use penstock_api::{Content, Error, FlowFile, MAX_ATTRIBUTE_BYTES, Relationship, Result, Session, Writer};
use penstock_record::json::{from_tree, to_tree};
use serde_json::{Map, Value, json};
use std::collections::{BTreeMap, HashMap};
use std::time::Duration;
use tokio::sync::OwnedMutexGuard;

/// The number of the first FlowFile that a worker creates.
const FIRST_MADE: u64 = 1 << 32;

pub struct Turn<'s> {
    shift: &'s Shift,
    session: Session,
    /// Those that have not been concluded, by their numbers.
    files: BTreeMap<u64, FlowFile>,
    /// How many of the input a script has taken.
    taken: u64,
    made: u64,
    has_moved: bool,
    contents: HashMap<u64, Content>,
    writers: HashMap<u64, Writer>,
    recoding: Option<Recoding>,
    /// What has gone wrong on this side during the present call of the user's code, which therefore fails.
    mishap: Option<Error>,
    /// As the session has it.
    state: Option<(State, OwnedMutexGuard<()>)>,
    has_changed_state: bool,
}

impl<'s> Turn<'s> {
    pub fn new(shift: &'s Shift, session: Session, files: Vec<FlowFile>) -> Turn<'s> {
        Turn {
            shift,
            session,
            contents: (0..).zip(files.iter().map(|file| file.content().clone())).collect(),
            files: (0..).zip(files).collect(),
            taken: 0,
            made: 0,
            has_moved: false,
            writers: HashMap::new(),
            recoding: None,
            mishap: None,
            state: None,
            has_changed_state: false,
        }
    }

    /// Sends the batch, with the content that is small and in memory. The error is why the worker is gone.
    pub async fn run(&mut self, mut process: Process) -> Result<Process, String> {
        const INLINE_BYTES: u64 = 64 << 10;
        /// For one that has found nothing to do.
        const REST: Duration = Duration::from_millis(100);
        let (cx, mut body) = (&self.shift.cx, vec![]);
        let describe = |file: &FlowFile| {
            let fits = file.size() <= INLINE_BYTES && body.len() < 2 * PIECE_BYTES && self.shift.job.records.is_none();
            let inline = fits.then(|| file.content().at_hand()).flatten().map(|bytes| body.extend_from_slice(&bytes));
            json!({ "attributes": file.attributes(), "size": file.size(), "is_inline": inline.is_some() })
        };
        let files = Vec::from_iter(self.files.values().map(describe));
        process.send(&json!({ "order": "run", "files": files, "is_single": cx.is_paced() }), &body);
        let process = self.converse(process, self.shift.job.limits.timeout).await?;
        if !self.has_moved && !cx.is_paced() {
            cx.back_off_for(REST);
        }
        Ok(process)
    }

    /// Answers a worker that has been given an order, until it has carried that out.
    pub async fn converse(&mut self, mut process: Process, allowed: Duration) -> Result<Process, String> {
        const GRACE: Duration = Duration::from_secs(4);
        let (shift, cx) = (self.shift, &self.shift.cx);
        let conversation = async {
            let mut deadline = Deadline::after(allowed);
            loop {
                let Some((call, body)) = process.received()? else {
                    process = cx.offload(async move { process.exchange(deadline).await.map(|()| process) }).await?;
                    continue;
                };
                if let Call::End { cause, is_yielding, .. } = call {
                    is_yielding.then(|| cx.back_off());
                    return cause.map_or(Ok(process), Err);
                }
                // The state may have been waited for.
                let is_progress = matches!(
                    call,
                    Call::Done { .. } | Call::Failed { .. } | Call::State {} | Call::Progress { taken: 0 }
                );
                self.attend(call, body, &mut process).await.ok_or("Python is garbled: it names what is not there")?;
                if is_progress {
                    deadline = Deadline::after(allowed);
                }
                cx.breathe().await;
            }
        };
        let overdue = async {
            cx.stopped().await;
            cx.sleep(GRACE).await;
            Err("Python was killed, since its processor is stopping".to_owned())
        };
        or(conversation, overdue).await.map_err(|cause| shift.secrets.mask(&cause))
    }

    /// Deals with what a worker had in hand when it died.
    pub fn mourn(&mut self, cause: &str, is_to_blame: bool) {
        let (cx, job) = (&self.shift.cx, &self.shift.job);
        if cx.is_stopping() {
            return cx.warn(cause);
        }
        let (end, most) = if job.is_script() { (self.taken, usize::MAX) } else { (FIRST_MADE, 1) };
        let in_hand = Vec::from_iter(self.files.range(..end).take(most).map(id_of));
        self.suspect(&in_hand);
        if in_hand.is_empty() {
            cx.error(cause);
            cx.back_off();
        } else if !is_to_blame {
            cx.warn(format_args!("{cause}; what it was working on will be tried again"));
        } else if let Some(mut file) = self.files.remove(&0) {
            file.undo();
            cx.error(format_args!("FlowFile {}: {cause}", file.uuid()));
            // A `failure` that drops FlowFiles is for those that the code rejects.
            match job.relationship("failure").filter(|to| cx.is_connected(*to) && !cx.leads_back(*to)) {
                Some(failure) => {
                    self.shift.suspects.borrow_mut().remove(&file.id());
                    self.session.route(file, failure);
                }
                None => {
                    file.penalize();
                    self.session.requeue(file);
                }
            }
        }
    }

    pub fn files_left(&self) -> usize {
        self.files.range(..FIRST_MADE).count()
    }

    /// What the worker did not get to goes back to its place.
    pub async fn commit(mut self) -> Result<()> {
        for (number, file) in std::mem::take(&mut self.files) {
            if number < FIRST_MADE {
                self.session.requeue(file)
            } else {
                self.session.route(file, Relationship::REMOVE)
            }
        }
        self.session.commit().await?;
        // The next call may act on what this one has taken in or remembered.
        if self.has_changed_state || self.made > 0 && !self.shift.cx.has_upstream() {
            self.shift.cx.flushed().await;
        }
        Ok(())
    }

    /// `None` if the call makes no sense.
    async fn attend(&mut self, call: Call, body: Vec<u8>, process: &mut Process) -> Option<()> {
        let (shift, cx, job) = (self.shift, &self.shift.cx, &self.shift.job);
        match call {
            Call::Log { level, text } => match (level, shift.secrets.mask(&text)) {
                (Level::Debug, text) => tracing::debug!(component = cx.name(), "{text}"),
                (Level::Info, text) => tracing::info!(component = cx.name(), "{text}"),
                (Level::Warn, text) => cx.warn(text),
                (Level::Error, text) => cx.error(text),
            },
            Call::Count { name, amount } => cx.counter(&name).add(amount),
            Call::Progress { taken } => self.taken = self.taken.max(taken as u64),
            Call::Write { content, is_last } => {
                let written = self.write(content, &body, is_last).await;
                self.note(written).ok();
            }
            Call::Results { to, partition } if self.mishap.is_none() => {
                let (recoding, (_, writer)) = (self.recoding.as_mut()?, job.records.as_ref()?);
                let (group, file) = ((job.relationship(&to)?, partition), self.files.values().next()?);
                let added = recoding.add(group, &body, &*writer.0, file).await;
                self.note(added).ok();
            }
            Call::Results { .. } => {}
            Call::Done { moves, keeps_original, state } => {
                let is_taken = self.succeed(moves, keeps_original).await?;
                if let Some(state) = state {
                    if is_taken {
                        self.keep(state)?;
                    }
                    process.answer(Ok(is_taken.into()), &[]);
                }
            }
            Call::Failed { files, cause, penalizes } => {
                let error = self.mishap.take().or(cause.map(|cause| Error::data(shift.secrets.mask(&cause))));
                self.fail(&files, error, penalizes)?;
            }
            Call::End { .. } => return None,
            Call::Read { content, offset, length } => {
                let end = offset.checked_add(length).filter(|_| length <= PIECE_BYTES as u64)?;
                let read = match self.contents.get(&content).filter(|content| end <= content.size()) {
                    Some(content) => content.slice(offset..end).bytes().await.map_err(Error::from),
                    None => Err(Error::data("the content is not there")),
                };
                match self.note(read) {
                    Ok(bytes) => process.answer(Ok(Value::Null), &bytes),
                    Err(cause) => process.answer(Err(cause), &[]),
                }
            }
            Call::Create { parents } => process.answer(self.create(&parents), &[]),
            Call::Evaluate { property, text, file, attributes } => {
                let file = file.and_then(|file| self.files.get(&file));
                let answer = match file {
                    Some(file) if property.is_some() => job.values.evaluate(property.as_deref(), &text, file),
                    // Only a property's expression is compiled for FlowFiles.
                    Some(file) => job.values.evaluate(None, &text, &plain_attributes(file)),
                    None => job.values.evaluate(property.as_deref(), &text, &attributes),
                };
                process.answer(answer, &[]);
            }
            Call::LookUp { property, keys } => process.answer(self.look_up(&property, &keys).await, &[]),
            Call::Records { file } => {
                let ((reader, _), file, mut body) = (job.records.as_ref()?, self.files.get(&file)?, vec![]);
                let read = async {
                    let recoding = match self.recoding.take() {
                        Some(recoding) => recoding,
                        None => Recoding::new(reader.0.read(file, cx).await?, cx),
                    };
                    self.recoding.insert(recoding).read(&mut body).await
                };
                let read = read.await;
                process.answer(self.note(read), &body);
            }
            Call::State {} => {
                let (guard, stored) = (shift.state.clone().lock_owned().await, self.session.all_state(cx.own_state()));
                let state =
                    State::from_iter(stored.iter().map(|it| (it.0.to_string(), String::from_utf8_lossy(it.1).into())));
                process.answer(Ok(json!(state)), &[]);
                self.state = Some((state, guard));
            }
        }
        Some(())
    }

    /// Remembers an error. Gives what to tell the worker, which learns of an earlier error too.
    fn note<T>(&mut self, outcome: Result<T>) -> Result<T, String> {
        match (outcome, &self.mishap) {
            (Ok(value), None) => Ok(value),
            (_, Some(earlier)) => Err(earlier.to_string()),
            (Err(error), None) => Err(self.mishap.insert(error).to_string()),
        }
    }

    async fn write(&mut self, number: u64, bytes: &[u8], is_last: bool) -> Result<()> {
        let (cx, earlier) = (&self.shift.cx, self.writers.remove(&number));
        if earlier.is_none() && is_last {
            self.contents.insert(number, cx.content(bytes).await?);
            return Ok(());
        }
        let mut writer = earlier.unwrap_or_else(|| cx.writer());
        writer.write(bytes).await?;
        match is_last {
            true => drop(self.contents.insert(number, writer.finish().await?)),
            false => drop(self.writers.insert(number, writer)),
        }
        Ok(())
    }

    fn create(&mut self, parents: &[u64]) -> Result<Value, String> {
        const MOST_MADE: u64 = 100_000;
        if self.made == MOST_MADE {
            return Err(format!("one batch may create at most {MOST_MADE} FlowFiles"));
        }
        let (numbers, mut parents): (Vec<_>, Vec<_>) =
            parents.iter().filter_map(|it| self.files.remove_entry(it)).unzip();
        let file = match &mut parents[..] {
            [] => self.session.create(Content::default()),
            [parent] => self.session.fork(parent, Content::default()),
            parents => self.session.join(parents, Content::default()),
        };
        let answer = json!({ "file": FIRST_MADE + self.made, "attributes": file.attributes() });
        self.files.extend(numbers.into_iter().zip(parents).chain([(FIRST_MADE + self.made, file)]));
        self.made += 1;
        Ok(answer)
    }

    async fn look_up(&self, property: &str, keys: &Map<String, Value>) -> Result<Value, String> {
        let service = self.shift.job.values.get(property).and_then(|given| given.lookup.as_ref().ok());
        let service = service.ok_or_else(|| format!("`{property}` names no lookup service"))?;
        let key = |name: &&str| keys.get(*name).map(from_tree).ok_or_else(|| format!("the key `{name}` is missing"));
        let keys = service.keys().iter().map(key).collect::<Result<Vec<_>, _>>()?;
        let found = service.find(&keys, &(), &self.shift.cx).await.map_err(|error| error.to_string())?;
        Ok(found.as_ref().map(to_tree).unwrap_or_default())
    }

    /// Says whether the outcome is taken, which it is not after a mishap.
    async fn succeed(&mut self, moves: Vec<Move>, keeps_original: bool) -> Option<bool> {
        let (cx, job) = (&self.shift.cx, &self.shift.job);
        if let Some(recoding) = self.recoding.take().filter(|_| self.mishap.is_none()) {
            let sent = recoding.finish(self.files.get_mut(&moves.first()?.file)?).await;
            self.note(sent).ok();
        }
        for one in &moves {
            let checked = check_size(self.files.get(&one.file)?, one);
            self.note(checked).ok();
        }
        if let Some(error) = self.mishap.take() {
            return self.fail(&Vec::from_iter(moves.iter().map(|one| one.file)), Some(error), true).map(|()| false);
        }
        for Move { file: number, to, edits, content, is_penalized } in moves {
            let to = to.map_or(Some(Relationship::REMOVE), |name| job.relationship(&name))?;
            let content = if content == number { None } else { Some(self.contents.get(&content)?.clone()) };
            let mut file = self.files.remove(&number)?;
            if let Some(original) = job.relationship("original").filter(|it| keeps_original && cx.is_connected(*it)) {
                file.copy(original);
            }
            for (name, value) in &edits {
                if let Some(value) = value {
                    file.set(name, value)
                } else {
                    file.remove(name)
                };
            }
            content.into_iter().for_each(|content| _ = file.set_content(content));
            is_penalized.then(|| file.penalize());
            self.shift.suspects.borrow_mut().remove(&file.id());
            self.session.route(file, to);
            self.has_moved = true;
        }
        Some(true)
    }

    fn keep(&mut self, state: State) -> Option<()> {
        let (scope, (known, _)) = (self.shift.cx.own_state(), self.state.as_mut()?);
        let gone = known.keys().filter(|key| !state.contains_key(*key)).map(|key| (key, None));
        let new = state.iter().filter(|(key, value)| known.get(*key) != Some(value));
        for (key, value) in gone.chain(new.map(|(key, value)| (key, Some(value.as_bytes())))) {
            self.session.set_state(scope, key, value).ok()?;
        }
        (*known, self.has_changed_state) = (state, true);
        Some(())
    }

    /// A processor's FlowFile goes to `failure`. Those of a script stay queued, as in NiFi.
    fn fail(&mut self, numbers: &[u64], mut error: Option<Error>, penalizes: bool) -> Option<()> {
        let (cx, is_script) = (&self.shift.cx, self.shift.job.is_script());
        (self.recoding, self.writers) = (None, HashMap::new());
        let inputs = Vec::from_iter(
            numbers.iter().filter(|it| **it < FIRST_MADE).filter_map(|it| self.files.get_key_value(it)).map(id_of),
        );
        self.has_moved |= !inputs.is_empty();
        match &error {
            Some(_) if is_script && inputs.len() > 1 => self.suspect(&inputs),
            Some(error) if inputs.is_empty() => {
                cx.error(error);
                cx.back_off();
            }
            _ => {}
        }
        for number in numbers {
            let mut file = self.files.remove(number)?;
            if *number >= FIRST_MADE {
                self.session.route(file, Relationship::REMOVE);
            } else if let Some(error) = error.take() {
                if !is_script {
                    self.shift.suspects.borrow_mut().remove(&file.id());
                }
                self.session.conclude(file, Err(error));
            } else {
                penalizes.then(|| file.penalize());
                self.session.requeue(file);
            }
        }
        Some(())
    }

    fn suspect(&self, ids: &[u64]) {
        /// Those that leave their queue by other ways are never cleared.
        const MOST_SUSPECTS: usize = 100_000;
        let mut suspects = self.shift.suspects.borrow_mut();
        if suspects.len() > MOST_SUSPECTS {
            suspects.clear();
        }
        suspects.extend(ids);
    }
}

fn id_of((_, file): (&u64, &FlowFile)) -> u64 {
    file.id()
}

fn plain_attributes(file: &FlowFile) -> BTreeMap<String, String> {
    let mut attributes = BTreeMap::from([("fileSize".into(), file.size().to_string())]);
    Scope::each(file, &mut |name, value| _ = attributes.insert(name.into(), value.into()));
    attributes
}

/// The engine would refuse the whole commit.
fn check_size(file: &FlowFile, one: &Move) -> Result<()> {
    const OVERHEAD_BYTES: usize = 16;
    let mut attributes = if one.edits.is_empty() { return Ok(()) } else { file.attributes() };
    attributes.extend(one.edits.iter().map(|(name, value)| (name.as_str(), value.as_deref().unwrap_or_default())));
    if attributes.iter().map(|(name, value)| name.len() + value.len() + OVERHEAD_BYTES).sum::<usize>()
        > MAX_ATTRIBUTE_BYTES
    {
        return Err(Error::data(format_args!(
            "a FlowFile's attributes are limited to {} MB",
            MAX_ATTRIBUTE_BYTES >> 20
        )));
    }
    Ok(())
}
