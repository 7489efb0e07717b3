//! Who changed what: lines of JSON in the data directory, without secrets.

use super::saved::Saved;
use super::snapshot::Item;
use crate::{lock, off_thread, wall_ms};
use penstock_flow::Difference;
use serde::{Deserialize, Serialize};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

#[derive(Clone)]
pub struct Audit(Arc<Mutex<Files>>);

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Entry {
    /// Given when it is written.
    pub id: u64,
    /// The version of the flow that it made. Zero if it changed something else.
    pub version: u64,
    pub wall_ms: i64,
    pub user: String,
    pub operation: Operation,
    pub source_id: String,
    pub source_name: String,
    /// NiFi's word, such as `Processor`.
    pub source_type: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub difference: Option<Difference>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Operation {
    Add,
    Remove,
    Configure,
    Move,
    Start,
    Stop,
    Enable,
    Disable,
    #[serde(rename = "Run Once")]
    RunOnce,
    #[serde(rename = "Clear State")]
    ClearState,
    Purge,
    Connect,
    Disconnect,
    Offload,
}

struct Files {
    directory: PathBuf,
    /// The last id, and the last version. Read on first use.
    last: Option<(u64, u64)>,
    /// The version that was on disk at the start, and its entries, which a crash may have kept out of the file.
    inherited: (u64, Vec<Entry>),
    /// The last version whose entries were handed in.
    seen: u64,
}

const NAMES: [&str; 2] = ["audit.1.jsonl", "audit.jsonl"];
const MAX_FILE_BYTES: u64 = 8 << 20;

impl Audit {
    pub fn new(directory: PathBuf, version: u64, entries: Vec<Entry>) -> Audit {
        Audit(Arc::new(Mutex::new(Files { directory, last: None, inherited: (version, entries), seen: version })))
    }

    /// For what is no change of the flow. It has happened by now, so a failure is only logged.
    pub async fn record(&self, entry: Entry) {
        self.write(move |files| files.append(0, vec![entry])).await;
    }

    pub(super) async fn record_version(&self, saved: &Saved) {
        let (version, entries) = (saved.version, saved.actions.clone());
        self.write(move |files| {
            let (inherited, missing) = std::mem::take(&mut files.inherited);
            if !missing.is_empty() && files.last().1 != inherited {
                files.append(inherited, missing)?;
            }
            if std::mem::replace(&mut files.seen, version) == version { Ok(()) } else { files.append(version, entries) }
        })
        .await;
    }

    /// All that is kept, oldest first.
    pub async fn entries(&self) -> Vec<Entry> {
        let audit = self.clone();
        off_thread(move || lock(&audit.0).read()).await
    }

    async fn write(&self, work: impl FnOnce(&mut Files) -> io::Result<()> + Send + 'static) {
        let audit = self.clone();
        if let Err(error) = off_thread(move || work(&mut lock(&audit.0))).await {
            tracing::error!("cannot write the audit: {error}");
        }
    }
}

impl Entry {
    pub fn new(user: &str, operation: Operation, source_type: &str, id: &str, name: &str) -> Entry {
        Entry {
            id: 0,
            version: 0,
            wall_ms: wall_ms(),
            user: user.into(),
            operation,
            source_id: id.into(),
            source_name: name.into(),
            source_type: source_type.into(),
            difference: None,
        }
    }

    pub fn about(user: &str, operation: Operation, item: Item<'_>) -> Entry {
        Entry::new(user, operation, item.words().source_type, item.id(), &item.path())
    }
}

impl Files {
    /// A line that a crash has torn is passed over.
    fn read(&self) -> Vec<Entry> {
        let texts = NAMES.map(|name| std::fs::read(self.directory.join(name)).unwrap_or_default());
        let lines = texts.iter().flat_map(|text| text.split(|byte| *byte == b'\n'));
        lines.filter_map(|line| serde_json::from_slice(line).ok()).collect()
    }

    fn last(&mut self) -> (u64, u64) {
        let last = self.last.unwrap_or_else(|| {
            self.read().iter().fold((0, 0), |last, it| (it.id, if it.version > 0 { it.version } else { last.1 }))
        });
        *self.last.insert(last)
    }

    fn append(&mut self, version: u64, entries: Vec<Entry>) -> io::Result<()> {
        if entries.is_empty() {
            return Ok(());
        }
        let ((mut id, last_version), mut lines) = (self.last(), vec![]);
        for entry in entries {
            let Entry { user, operation, source_name, .. } = &entry;
            let setting = entry.difference.as_ref().map(|difference| difference.setting.as_str());
            tracing::info!(user, component = source_name, setting, "{operation:?}");
            id += 1;
            serde_json::to_writer(&mut lines, &Entry { id, version, ..entry })?;
            lines.push(b'\n');
        }
        let [older, newer] = NAMES.map(|name| self.directory.join(name));
        std::fs::create_dir_all(&self.directory)?;
        if newer.metadata().is_ok_and(|file| file.len() >= MAX_FILE_BYTES) {
            std::fs::rename(&newer, older)?;
        }
        let mut file = std::fs::File::options().read(true).append(true).create(true).mode(0o600).open(newer)?;
        let (length, mut end) = (file.metadata()?.len(), [b'\n']);
        if length > 0 {
            std::os::unix::fs::FileExt::read_exact_at(&file, &mut end, length - 1)?;
        }
        file.write_all(&[if end == [b'\n'] { &b""[..] } else { b"\n" }, &lines].concat())?;
        file.sync_data()?;
        self.last = Some((id, if version > 0 { version } else { last_version }));
        std::fs::File::open(&self.directory)?.sync_all()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_change_that_a_crash_kept_out_of_the_file_is_added_once() {
        let scratch = tempfile::tempdir().unwrap();
        let saved = |version, name| {
            let actions = vec![Entry::new("u", Operation::Add, "Processor", "id", name)];
            Saved { version, actions, ..Saved::default() }
        };
        Audit::new(scratch.path().into(), 1, vec![]).record_version(&saved(2, "a")).await;
        let mut file = std::fs::File::options().append(true).open(scratch.path().join(NAMES[1])).unwrap();
        file.write_all(br#"{"id":2,"version":3,"wall"#).unwrap();
        for _ in 0..2 {
            let audit = Audit::new(scratch.path().into(), 3, saved(3, "b").actions);
            audit.record_version(&saved(3, "b")).await;
            let entries: Vec<_> =
                audit.entries().await.into_iter().map(|it| (it.id, it.version, it.source_name)).collect();
            assert_eq!(entries, [(1, 2, "a".into()), (2, 3, "b".into())]);
        }
    }
}
