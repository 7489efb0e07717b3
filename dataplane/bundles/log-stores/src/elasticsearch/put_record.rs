use super::bulk::{self, Action, Operation};
use super::cluster::{Failure, MEMBER_PREFIX, Target, Verdict};
use penstock_api::expression::json_path;
use penstock_api::{
    Attribute, Component, Context, Error, Event, Expr, FlowFile, FromText, Processor, Relationship, Result, Service,
};
use penstock_record::path::Editor;
use penstock_record::{
    Output, Record, RecordPath, RecordReader, RecordWriter, Schema, TimeFormat, TimeFormats, Type, Value, json,
};
use serde_json::Value as Json;
use std::collections::BTreeMap;
use std::num::NonZero;
use std::sync::Arc;

putting! {
    /// Sends the records of a FlowFile to Elasticsearch or OpenSearch, each as a document.
    ///
    /// Each record has a fate of its own, and one that the cluster is too busy for is sent again. A field that a path
    /// selects is null in the document, unless it is retained. A `BULK:` property is a path too.
    #[derive(Component)]
    #[component(nifi = "org.apache.nifi.processors.elasticsearch.PutElasticsearchRecord", calls_out)]
    pub struct PutElasticsearchRecord {
        /// What reads the records.
        #[property("Record Reader", was = "put-es-record-reader")]
        reader: Service<dyn RecordReader>,
        /// What writes them, as they were read, for `successful` and `errors`.
        #[property("Result Record Writer", was = "put-es-record-error-writer")]
        writer: Service<dyn RecordWriter>,
        /// The most records in a request. A request also ends at 10 MB.
        #[property("Batch Size", was = "put-es-record-batch-size", default = "100")]
        batch: Expr<NonZero<usize>>,
        /// The path to a document's id. With an id, a document that is sent twice is stored once.
        #[property("ID Record Path", was = "put-es-record-id-path", default = "")]
        id_path: Expr<OptionalPath>,
        /// Whether the id stays in the document.
        #[property(
            "Retain Record Path ID Field",
            was = ["put-es-record-retain-id-field", "Retain ID (Record Path)"],
            default = "false"
        )]
        keeps_id: Expr<bool>,
        /// The path to its operation, where it has one.
        #[property("Index Operation Record Path", was = "put-es-record-index-op-path", default = "")]
        operation_path: Expr<OptionalPath>,
        /// The path to its index, where it has one.
        #[property("Index Record Path", was = "put-es-record-index-record-path", default = "")]
        index_path: Expr<OptionalPath>,
        /// The path to its mapping type, where it has one.
        #[property("Type Record Path", was = "put-es-record-type-record-path", default = "")]
        type_path: Expr<OptionalPath>,
        /// The `@timestamp` of a document that has none, and none at the next path.
        #[property("Timestamp Value", was = "put-es-record-at-timestamp", default = "")]
        time: Expr,
        /// The path to its `@timestamp`.
        #[property("Timestamp Record Path", was = "put-es-record-at-timestamp-path", default = "")]
        time_path: Expr<OptionalPath>,
        /// Whether that field stays in the document.
        #[property("Retain Record Timestamp", was = "put-es-record-retain-at-timestamp-field", default = "false")]
        keeps_time: Expr<bool>,
        /// The path to the script of an update or an upsert.
        #[property("Script Record Path", was = "put-es-record-script-path", default = "")]
        script_path: Expr<OptionalPath>,
        /// The path to whether the script runs for a new document too.
        #[property("Scripted Upsert Record Path", was = "put-es-record-scripted-upsert-path", default = "")]
        scripted_upsert_path: Expr<OptionalPath>,
        /// The path to the action's `dynamic_templates`.
        #[property("Dynamic Templates Record Path", was = "put-es-record-dynamic-templates-path", default = "")]
        templates_path: Expr<OptionalPath>,
        /// The pattern of dates in documents.
        #[property(
            "Date Format",
            was = "put-es-record-at-timestamp-date-format",
            default = "yyyy-MM-dd",
            expression = Environment
        )]
        date_format: Option<TimeFormat>,
        /// The pattern of times.
        #[property(
            "Time Format",
            was = "put-es-record-at-timestamp-time-format",
            default = "HH:mm:ss",
            expression = Environment
        )]
        time_format: Option<TimeFormat>,
        /// The pattern of timestamps.
        #[property(
            "Timestamp Format",
            was = "put-es-record-at-timestamp-timestamp-format",
            default = "yyyy-MM-dd HH:mm:ss",
            expression = Environment
        )]
        timestamp_format: Option<TimeFormat>,
        /// Whether each type of error has a FlowFile of its own in `errors`, with the type in
        /// `elasticsearch.bulk.error`.
        #[property("Group Results by Bulk Error Type", was = "put-es-record-bulk-error-groups", default = "false")]
        groups_errors: bool,
        /// How many records there are.
        #[writes("record.count")]
        count: Attribute,
        /// The writer's media type.
        #[writes("mime.type")]
        mime_type: Attribute,
    }
}

/// Empty text is none.
#[derive(Clone)]
struct OptionalPath(Option<RecordPath>);

impl FromText for OptionalPath {
    fn from_text(text: &str) -> Result<OptionalPath, String> {
        (!text.trim().is_empty()).then(|| RecordPath::from_text(text)).transpose().map(OptionalPath)
    }
}

/// How the records of one FlowFile become actions.
struct Plan {
    /// For what a record does not say.
    action: Action,
    time: String,
    /// To the id, operation, index, type, time, script, scripted upsert and templates, and whether each is retained.
    paths: [(OptionalPath, bool); 8],
    members: Vec<(String, OptionalPath)>,
    formats: TimeFormats,
    prunes: bool,
    editor: Editor,
}

impl Processor for PutElasticsearchRecord {
    async fn process(&self, file: &mut FlowFile, cx: &Context) -> Result<Relationship> {
        Ok(match self.put(file, cx).await.or_else(|error| Failure::of(error).map(Some))? {
            Some(failure) => self.fail(&failure, file, cx),
            None => self.original,
        })
    }
}

impl PutElasticsearchRecord {
    async fn put(&self, file: &mut FlowFile, cx: &Context) -> Result<Option<Failure>> {
        const MAX_BATCH_BYTES: usize = 10 << 20;
        let (mut plan, target, most) = (self.plan(file)?, self.target(file)?, self.batch.eval(file)?.get());
        let (mut records, mut record) = (self.reader.read(file, cx).await?, Record::default());
        let (mut total, mut refused) = (0, 0);
        loop {
            let (mut batch, mut actions, mut bytes) = (vec![], vec![], 0);
            while batch.len() < most && bytes < MAX_BATCH_BYTES && records.next(&mut record).await? {
                total += 1;
                let lines =
                    plan.lines(record.clone()).map_err(|error| error.context(format_args!("record {total}")))?;
                bytes += lines.len();
                actions.push(lines);
                batch.push(record.clone());
            }
            if batch.is_empty() {
                break;
            }
            match self.send(&batch, &actions, &target, records.schema(), file, cx).await? {
                Ok(count) => refused += count,
                Err(failure) => return Ok(Some(failure)),
            }
        }
        file.set_number(self.error_count, refused).set_number(self.success_count, total - refused);
        file.report(Event::Send, self.cluster.uri(&plan.action.index));
        Ok(None)
    }

    /// Makes the children for one request, and says how many records were refused.
    async fn send(
        &self,
        batch: &[Record],
        actions: &[Vec<u8>],
        target: &Target,
        schema: &Arc<Schema>,
        file: &mut FlowFile,
        cx: &Context,
    ) -> Result<Result<usize, Failure>> {
        // Under `None` are those that were taken. The others go by the type of their error, if that is wanted.
        let (mut outputs, mut refusals) = (BTreeMap::<Option<String>, (Output, String)>::new(), vec![]);
        for (record, verdict) in batch.iter().zip(self.cluster.bulk(actions, target, cx).await) {
            let (group, remark) = match verdict {
                Verdict::Failed(failure) => return Ok(Err(failure)),
                Verdict::Taken => (None, String::new()),
                Verdict::Refused(refusal) => {
                    let kind = refusal["error"]["type"].as_str().unwrap_or("not_found").to_owned();
                    let refusal = refusals.push_mut(refusal);
                    if self.groups_errors {
                        (Some(kind.clone()), kind)
                    } else {
                        (Some(String::new()), Json::to_string(refusal))
                    }
                }
            };
            if !outputs.contains_key(&group) {
                outputs.insert(group.clone(), (self.writer.write(schema, file, cx)?, remark));
            }
            outputs.get_mut(&group).expect("just made").0.push(record).await?;
            cx.breathe().await;
        }
        for (group, (output, remark)) in outputs {
            let to = if group.is_some() { self.errors } else { self.successful };
            let child = output.finish().await?.send(file, to, [self.count, self.mime_type]).await?;
            if group.is_some() {
                child.set(self.bulk_error, remark);
            }
        }
        self.tell(&refusals, file, cx).await?;
        Ok(Ok(refusals.len()))
    }

    fn plan(&self, file: &FlowFile) -> Result<Plan> {
        let members =
            self.extras.iter().filter_map(|(name, path)| Some((name.strip_prefix(MEMBER_PREFIX)?.trim(), path)));
        let member = |(name, path): (&str, &Expr)| {
            Ok((name.into(), OptionalPath::from_text(&path.text(file)?).map_err(Error::data)?))
        };
        Ok(Plan {
            action: Action {
                operation: self.operation.eval(file)?,
                index: self.index.eval(file)?,
                mapping_type: self.mapping_type.eval(file)?,
                id: String::new(),
                script: None,
                is_scripted_upsert: false,
                templates: None,
                members: vec![],
            },
            time: self.time.eval(file)?,
            paths: [
                (self.id_path.eval(file)?, self.keeps_id.eval(file)?),
                (self.operation_path.eval(file)?, false),
                (self.index_path.eval(file)?, false),
                (self.type_path.eval(file)?, false),
                (self.time_path.eval(file)?, self.keeps_time.eval(file)?),
                (self.script_path.eval(file)?, false),
                (self.scripted_upsert_path.eval(file)?, false),
                (self.templates_path.eval(file)?, false),
            ],
            members: members.map(member).collect::<Result<_>>()?,
            formats: TimeFormats::new([&self.date_format, &self.time_format, &self.timestamp_format]),
            prunes: self.cluster.prunes,
            editor: Editor::default(),
        })
    }
}

impl Plan {
    fn lines(&mut self, mut record: Record) -> Result<Vec<u8>> {
        let (editor, formats, mut action) = (&mut self.editor, &self.formats, self.action.clone());
        let mut take = |OptionalPath(path): &OptionalPath, is_kept: bool| -> Result<Option<String>> {
            let Some(path) = path else { return Ok(None) };
            let Some(hit) = path.select(&record)?.into_iter().next().filter(|hit| !hit.is_null()) else {
                return Ok(None);
            };
            let (mut found, trail) = (tree(&hit.value(), formats)?, hit.trail.clone());
            drop(hit);
            if let Some(trail) = trail.filter(|_| !is_kept) {
                editor.set(&mut record, &trail, Value::Null, &Type::String);
            }
            // An inferred schema gives every script the members of all, as nulls.
            if let Json::Object(members) = &mut found {
                members.retain(|_, member| !member.is_null());
            }
            Ok(Some(json_path::to_attribute(&found)).filter(|text| !text.is_empty()))
        };
        let [id, operation, index, mapping_type, time, script, is_scripted, templates] =
            self.paths.each_ref().map(|(path, is_kept)| take(path, *is_kept));
        for (name, path) in &self.members {
            action.members.extend(take(path, false)?.map(|value| (name.clone(), value)));
        }
        action.id = id?.unwrap_or_default();
        action.operation =
            operation?.map_or(Ok(action.operation), |text| Operation::from_text(&text)).map_err(Error::data)?;
        action.index = index?.unwrap_or(action.index);
        action.mapping_type = mapping_type?.unwrap_or(action.mapping_type);
        action.script = bulk::object(&script?.unwrap_or_default(), "its script")?;
        action.is_scripted_upsert = is_scripted?.is_some_and(|text| text.eq_ignore_ascii_case("true"));
        action.templates = bulk::object(&templates?.unwrap_or_default(), "its templates")?;

        let mut document = tree(&Value::Record(record.into()), formats)?;
        let time = time?.unwrap_or_else(|| self.time.clone());
        if !time.is_empty() && document.get("@timestamp").is_none_or(Json::is_null) {
            document["@timestamp"] = number_or_text(time);
        }
        if self.prunes {
            bulk::prune(&mut document);
        }
        action.lines(json_path::to_json(&document).as_bytes())
    }
}

/// With dates and times by their patterns.
fn tree(value: &Value, formats: &TimeFormats) -> Result<Json> {
    let member = |(name, value): (&str, &Value)| Ok((name.to_owned(), tree(value, formats)?));
    Ok(match value {
        Value::Date(_) | Value::Time(_) | Value::Timestamp(_) => {
            let mut text = String::new();
            formats.write(value, &mut text)?;
            number_or_text(text)
        }
        Value::Array(items) => items.iter().map(|item| tree(item, formats)).collect::<Result<_>>()?,
        Value::Map(_) => Json::Object(value.members().map(member).collect::<Result<_>>()?),
        Value::Record(record) => {
            let fields =
                record.schema().fields().iter().zip(0..).map(|(field, place)| (&*field.name, record.at(place)));
            let extras = record.extras.iter().map(|(name, value)| (&**name, value));
            Json::Object(fields.chain(extras).map(member).collect::<Result<_>>()?)
        }
        _ => json::to_tree(value),
    })
}

fn number_or_text(text: String) -> Json {
    text.parse::<i64>().ok().filter(|number| number.to_string() == text).map_or(text.into(), Json::from)
}
