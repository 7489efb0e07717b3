use super::bulk::{self, Action, Operation};
use super::cluster::{Failure, MEMBER_PREFIX, Target, Verdict};
use super::documents::{Documents, Format};
use super::fields::{self, Member, PathMode};
use super::service::Nulls;
use penstock_api::{
    Charset, Component, Context, DataSize, Driver, Event, Expr, Fault, FlowFile, Relationship, Result, Session,
};
use serde_json::Value;
use std::collections::BTreeSet;
use std::num::NonZero;

putting! {
    /// Sends FlowFiles of JSON to Elasticsearch or OpenSearch, many documents in a request.
    ///
    /// Each document has a fate of its own, and one that the cluster is too busy for is sent again. A document that is
    /// not edited is sent byte for byte, but for its line breaks.
    #[derive(Component)]
    #[component(nifi = "org.apache.nifi.processors.elasticsearch.PutElasticsearchJson", check = Self::check)]
    #[unsupported("Output Bulk Request", unless = "false", because = "requests are not kept")]
    #[tuning("put-es-json-error-documents", unless = "true", because = "refused documents always go to `errors`")]
    pub struct PutElasticsearchJson {
        /// What a FlowFile holds.
        #[property("Input Content Format", default = "Single JSON")]
        format: Format,
        /// Its character set.
        #[property("Character Set", was = "put-es-json-charset", default = "UTF-8")]
        charset: Expr<Charset>,
        /// The most FlowFiles in a request.
        #[property(
            "Max FlowFiles Per Batch",
            was = ["put-es-record-batch-size", "Batch Size"],
            default = "100",
            expression = Environment
        )]
        most_files: NonZero<usize>,
        /// A request ends once it has this much.
        #[property("Max Batch Size", default = "10 MB", expression = Environment)]
        most_bytes: DataSize,
        /// The attribute with the document's id. With an id, a document that is sent twice is stored once.
        #[property("Identifier Attribute", was = "put-es-json-id-attr", when = format == Format::Single)]
        id_attribute: Option<String>,
        /// How the next members are named.
        #[property("Field Path Mode", default = "Literal Field Name")]
        mode: PathMode,
        /// The member with the document's id.
        #[property("Identifier Field", expression = Environment, when = format != Format::Single)]
        id_field: Option<String>,
        /// Whether it stays in the document.
        #[property("Retain Identifier Field", default = "true")]
        keeps_id: bool,
        /// The member with the document's index, where it has one.
        #[property("Index Field", expression = Environment)]
        index_field: Option<String>,
        /// Whether it stays in the document.
        #[property("Retain Index Field", default = "true")]
        keeps_index: bool,
        /// The member whose value becomes `@timestamp`.
        #[property("Timestamp Field", expression = Environment)]
        time_field: Option<String>,
        /// Whether it stays in the document.
        #[property("Retain Timestamp Field", default = "true")]
        keeps_time: bool,
        /// What becomes of members that are null or empty.
        #[property("Suppress Nulls", default = "never-suppress", when = format != Format::Single)]
        nulls: Nulls,
        /// The script of an update or an upsert, as an object in JSON.
        #[property("Script", was = "put-es-json-script", default = "")]
        script: Expr,
        /// Whether the script runs for a new document too.
        #[property("Scripted Upsert", was = "put-es-json-scripted-upsert", default = "false")]
        is_scripted_upsert: Expr<bool>,
        /// The action's `dynamic_templates`, as an object in JSON.
        #[property("Dynamic Templates", was = "put-es-json-dynamic_templates", default = "")]
        templates: Expr,
        /// Those with the id, the index and the time.
        #[state]
        members: [Option<Member>; 3],
    }
}

/// A FlowFile, and what has come of its documents so far.
struct Job {
    file: FlowFile,
    count: u64,
    /// The numbers of the documents that were refused.
    refused: BTreeSet<u64>,
    /// What was said of the first of them.
    refusals: Vec<Value>,
    failure: Option<Failure>,
}

/// The request that is being filled.
#[derive(Default)]
struct Batch {
    target: Option<Target>,
    actions: Vec<Vec<u8>>,
    /// For each action, the place of its job and the number of its document.
    owners: Vec<(usize, u64)>,
    bytes: u64,
}

impl Driver for PutElasticsearchJson {
    async fn run(&self, cx: &Context) -> Result<()> {
        while let Some(mut session) = cx.input(None).await {
            let Some(_permit) = cx.unless_stopped(cx.permit()).await else { break };
            let (mut jobs, mut bytes) = (vec![], 0);
            while jobs.len() < self.most_files.get()
                && bytes <= self.most_bytes.0
                && let Some(file) = session.take()
            {
                bytes += file.size();
                jobs.push(Job { file, count: 0, refused: BTreeSet::new(), refusals: vec![], failure: None });
            }
            cx.share_input();
            session.flushed().await;
            self.deliver(jobs, &mut session, cx).await;
            session.commit().await?;
        }
        Ok(())
    }
}

impl PutElasticsearchJson {
    fn check(&mut self) -> Result<(), Fault> {
        let members = [
            (&self.id_field, self.keeps_id),
            (&self.index_field, self.keeps_index),
            (&self.time_field, self.keeps_time),
        ];
        self.members = members.map(|(name, is_kept)| Member::new(name, self.mode, is_kept));
        for (text, name) in [(&self.script, "`Script`"), (&self.templates, "`Dynamic Templates`")] {
            text.constant().map(|text| bulk::object(text, name)).transpose().map_err(Fault::invalid)?;
        }
        Ok(())
    }

    async fn deliver(&self, mut jobs: Vec<Job>, session: &mut Session, cx: &Context) {
        let (mut batch, mut outcomes) = (Batch::default(), vec![]);
        for place in 0..jobs.len() {
            let outcome = self.add(place, &mut jobs, &mut batch, cx).await;
            if outcome.is_err() {
                let kept = batch.owners.partition_point(|(owner, _)| *owner < place);
                batch.owners.truncate(kept);
                batch.actions.truncate(kept);
            }
            outcomes.push(outcome);
        }
        self.flush(&mut jobs, &mut batch, cx).await;
        for (mut job, outcome) in jobs.into_iter().zip(outcomes) {
            let outcome = match (outcome, job.failure.take()) {
                (Err(error), _) => Failure::of(error).map(|failure| self.fail(&failure, &mut job.file, cx)),
                (Ok(()), Some(failure)) => Ok(self.fail(&failure, &mut job.file, cx)),
                (Ok(()), None) => self.sort(&mut job, cx).await,
            };
            session.conclude(job.file, outcome);
        }
    }

    /// Adds a FlowFile's documents to the batch, which it sends whenever that is full.
    async fn add(&self, place: usize, jobs: &mut [Job], batch: &mut Batch, cx: &Context) -> Result<()> {
        let file = &jobs[place].file;
        let (action, target, mut documents) =
            (self.action(file)?, Some(self.target(file)?), self.documents(file).await?);
        if batch.target != target {
            self.flush(jobs, batch, cx).await;
            batch.target = target;
        }
        while jobs[place].failure.is_none()
            && let Some(document) = documents.next(cx).await?
        {
            let lines = self.lines(&action, &document)?;
            batch.bytes += lines.len() as u64;
            batch.actions.push(lines);
            batch.owners.push((place, jobs[place].count));
            jobs[place].count += 1;
            if batch.bytes >= self.most_bytes.0 {
                self.flush(jobs, batch, cx).await;
            }
        }
        Ok(())
    }

    async fn flush(&self, jobs: &mut [Job], batch: &mut Batch, cx: &Context) {
        const MAX_REFUSALS: usize = 1000;
        let Some(target) = &batch.target else { return };
        let verdicts = self.cluster.bulk(&std::mem::take(&mut batch.actions), target, cx).await;
        batch.bytes = 0;
        for ((place, number), verdict) in batch.owners.drain(..).zip(verdicts) {
            let job = &mut jobs[place];
            match verdict {
                Verdict::Taken => {}
                Verdict::Failed(failure) => job.failure = Some(failure),
                Verdict::Refused(refusal) => {
                    job.refused.insert(number);
                    job.refusals.extend((job.refusals.len() < MAX_REFUSALS).then_some(refusal));
                }
            }
        }
    }

    async fn documents(&self, file: &FlowFile) -> Result<Documents> {
        Documents::open(file.content(), self.format, self.charset.eval(file)?).await
    }

    fn action(&self, file: &FlowFile) -> Result<Action> {
        let members = self.extras.iter().filter_map(|(name, value)| Some((name.strip_prefix(MEMBER_PREFIX)?, value)));
        Ok(Action {
            operation: self.operation.eval(file)?,
            index: self.index.eval(file)?,
            mapping_type: self.mapping_type.eval(file)?,
            id: self.id_attribute.as_deref().and_then(|name| file.get(name)).unwrap_or_default().into(),
            script: bulk::object(&self.script.text(file)?, "`Script`")?,
            is_scripted_upsert: self.is_scripted_upsert.eval(file)?,
            templates: bulk::object(&self.templates.text(file)?, "`Dynamic Templates`")?,
            members: members.map(|(name, value)| Ok((name.trim().into(), value.eval(file)?))).collect::<Result<_>>()?,
        })
    }

    fn lines(&self, action: &Action, document: &[u8]) -> Result<Vec<u8>> {
        let is_update = matches!(action.operation, Operation::Update | Operation::Upsert);
        let prunes = self.nulls == Nulls::Pruned || (is_update && self.cluster.prunes);
        if !prunes && self.members.iter().all(Option::is_none) {
            return action.lines(document);
        }
        let (mut tree, mut action): (Value, _) = (serde_json::from_slice(document)?, action.clone());
        let [id, index, time] = self.members.each_ref().map(|member| member.as_ref()?.take(&mut tree));
        action.id = id.map_or(action.id, fields::text);
        action.index = index.map(fields::text).filter(|index| !index.is_empty()).unwrap_or(action.index);
        let is_edited = prunes || time.is_some() || self.members.iter().flatten().any(|member| !member.is_kept);
        if let Some(time) = time {
            tree["@timestamp"] = time;
        }
        if prunes {
            bulk::prune(&mut tree);
        }
        if is_edited { action.lines(&serde_json::to_vec(&tree)?) } else { action.lines(document) }
    }

    /// Sends the documents on by their fates. Those of a FlowFile with both kinds are parted, one on each line.
    async fn sort(&self, Job { file, count, refused, refusals, .. }: &mut Job, cx: &Context) -> Result<Relationship> {
        let (bad, uri) = (refused.len() as u64, self.cluster.uri(&self.index.text(file)?));
        file.set_number(self.error_count, bad).set_number(self.success_count, *count - bad).report(Event::Send, uri);
        self.tell(refusals, file, cx).await?;
        let Some(first) = refusals.first().map(Value::to_string) else {
            file.copy(self.successful);
            return Ok(self.original);
        };
        if bad == *count {
            file.copy(self.errors).set(self.bulk_error, first);
            return Ok(self.original);
        }
        let (mut documents, mut writers) = (self.documents(file).await?, [cx.writer(), cx.writer()]);
        for number in 0.. {
            let Some(document) = documents.next(cx).await? else { break };
            writers[usize::from(refused.contains(&number))].write(&[&document[..], b"\n"].concat()).await?;
        }
        let [taken, left] = writers;
        file.child(self.successful, taken.finish().await?).await?;
        file.child(self.errors, left.finish().await?).await?.set(self.bulk_error, first);
        Ok(self.original)
    }
}
