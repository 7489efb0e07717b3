//! Keeps the registry in step with the directories of extensions.
//!
//! A file is first parsed, which tells its processors and their dependencies. Each is then given its environment, and
//! imported there to describe itself. Until that has worked, the version that last loaded stays.

use crate::declaration::{self, Source};
use crate::directory::{self, Unit};
use crate::installation::{self, BACKGROUND, wait_for};
use crate::process::{Launch, Process};
use penstock_api::{Bundle, Entry, Extensions, Loader, Registry, Setback, Wanted};
use serde::Deserialize;
use serde_json::json;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::{Duration, Instant};
use tokio::time::sleep;

const SCAN_INTERVAL: Duration = Duration::from_millis(500);
/// How long a start or a reload waits for the types that it names. Later they join the running flow.
const PATIENCE: Duration = Duration::from_secs(10);
/// After a failure that may pass, such as of a download.
const RETRY_INTERVAL: Duration = Duration::from_secs(60);
/// Of types that nobody is waiting for.
const MOST_LOADING: usize = 4;

pub fn open(directories: &[PathBuf], registry: &Registry) -> Result<Arc<dyn Loader>, String> {
    let usable = |path: &PathBuf| {
        let absolute = directory::units(path).and_then(|_| std::path::absolute(path));
        let absolute = absolute.map_err(|error| format!("cannot read {}: {error}", path.display()))?;
        absolute.to_str().map(PathBuf::from).ok_or_else(|| format!("{} is not UTF-8", path.display()))
    };
    Ok(Arc::new(Handle(Arc::new(Catalog {
        directories: directories.iter().map(usable).collect::<Result<_, _>>()?,
        timeout: installation::load_timeout()?,
        linked: registry.entries().collect(),
        extensions: registry.extensions.clone(),
        changed: OnceLock::new(),
        seen: Default::default(),
        slots: Mutex::default(),
        published: Mutex::default(),
    }))))
}

struct Handle(Arc<Catalog>);

struct Catalog {
    directories: Vec<PathBuf>,
    timeout: Duration,
    linked: Vec<&'static Entry>,
    extensions: Extensions,
    changed: OnceLock<Box<dyn Fn() + Send + Sync>>,
    seen: tokio::sync::Mutex<Seen>,
    slots: Mutex<Slots>,
    /// By version.
    published: Mutex<BTreeMap<String, &'static Bundle>>,
}

#[derive(Default)]
struct Seen {
    last: BTreeMap<PathBuf, Unit>,
    surveyed: BTreeMap<PathBuf, Unit>,
    complaint: Option<String>,
}

/// By their unit's path, and their name.
type Slots = BTreeMap<(PathBuf, String), Slot>;

struct Slot {
    file: PathBuf,
    /// `None` if the file cannot be parsed.
    source: Option<Source>,
    progress: Progress,
    /// Why the last attempt failed.
    cause: Option<String>,
    /// With its version.
    loaded: Option<(String, Entry)>,
}

#[derive(Clone, Copy, PartialEq)]
enum Progress {
    Due(Instant),
    Loading,
    Settled,
}

#[derive(Deserialize)]
struct Finding {
    name: String,
    file: PathBuf,
    source: Option<Source>,
    error: Option<String>,
}

impl Loader for Handle {
    fn load(&self, is_wanted: Wanted) {
        let (catalog, began) = (self.0.clone(), Instant::now());
        wait_for(async move {
            catalog.scan(false).await;
            catalog.begin(&is_wanted, if catalog.changed.get().is_some() { usize::MAX } else { MOST_LOADING });
            let is_awaited = |((_, name), slot): (&(PathBuf, String), &Slot)| {
                is_wanted(name) && slot.progress != Progress::Settled && slot.cause.is_none()
            };
            while catalog.slots().iter().any(is_awaited)
                && (catalog.changed.get().is_none() || began.elapsed() < PATIENCE)
            {
                sleep(Duration::from_millis(5)).await;
                catalog.begin(&is_wanted, MOST_LOADING);
            }
        });
    }

    fn watch(&self, changed: Box<dyn Fn() + Send + Sync>) {
        let catalog = self.0.clone();
        if catalog.changed.set(changed).is_ok() {
            BACKGROUND.spawn(async move {
                loop {
                    sleep(SCAN_INTERVAL).await;
                    catalog.scan(true).await;
                    catalog.begin(&|_| true, MOST_LOADING);
                }
            });
        }
    }
}

impl Catalog {
    /// If it is wary, a change counts only once it has lasted from one scan to the next, since saving takes steps.
    async fn scan(&self, is_wary: bool) {
        let mut seen = self.seen.lock().await;
        let list = |path: &PathBuf| directory::units(path).map_err(|error| format!("{}: {error}", path.display()));
        let now: BTreeMap<_, _> = match self.directories.iter().map(list).collect::<Result<Vec<_>, _>>() {
            Ok(lists) => lists.into_iter().flatten().collect(),
            Err(cause) => {
                if seen.complaint.replace(cause.clone()).as_ref() != Some(&cause) {
                    tracing::error!("the extensions stay as they were: cannot read {cause}");
                }
                return;
            }
        };
        let paths = std::collections::BTreeSet::from_iter(now.keys().chain(seen.surveyed.keys()).cloned());
        let mut process = None;
        for path in paths {
            let unit = now.get(&path);
            if unit == seen.surveyed.get(&path) || is_wary && unit != seen.last.get(&path) {
                continue;
            }
            let findings = match unit {
                Some(unit) => self.survey(&mut process, unit).await,
                None => Ok(vec![]),
            };
            self.take_findings(&path, findings);
            match unit {
                Some(unit) => seen.surveyed.insert(path, unit.clone()),
                None => seen.surveyed.remove(&path),
            };
        }
        (seen.last, seen.complaint) = (now, None);
    }

    async fn survey(&self, idle: &mut Option<Process>, unit: &Unit) -> Result<Vec<Finding>, String> {
        let files = Vec::from_iter(unit.files.as_ref()?.keys());
        let order =
            json!({ "order": "survey", "cache": installation::cache()?, "directory": unit.directory, "files": files });
        let start = || Process::start(Launch::new(installation::interpreter(), "extensions"));
        let mut process = idle.take().map_or_else(start, Ok)?;
        let findings = process.ask(&order, Duration::from_secs(60), None).await?;
        *idle = Some(process);
        Ok(findings)
    }

    fn take_findings(&self, unit: &Path, findings: Result<Vec<Finding>, String>) {
        let name = unit.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        let findings = findings
            .unwrap_or_else(|error| vec![Finding { name, file: unit.into(), source: None, error: Some(error) }]);
        let mut slots = self.slots();
        let mut earlier: Slots = slots.extract_if(.., |key, _| key.0 == unit).collect();
        let any_error = findings.iter().find_map(|finding| finding.error.clone());
        for Finding { name, file, mut source, mut error } in findings {
            if source.is_some() && self.linked.iter().any(|entry| entry.spec.is_called(&name)) {
                (source, error) = (None, Some("one of Penstock's own types has that name; rename the class".into()));
            }
            let key = (unit.to_owned(), name);
            let progress = if source.is_some() { Progress::Due(Instant::now()) } else { Progress::Settled };
            let slot = match earlier.remove(&key).or_else(|| slots.remove(&key)) {
                Some(slot) if source.is_some() && slot.source == source => slot,
                other => Slot { file, source, progress, cause: error, loaded: other.and_then(|slot| slot.loaded) },
            };
            slots.insert(key, slot);
        }
        // A file that cannot be parsed may still have the class.
        for (key, slot) in earlier.into_iter().filter(|(_, slot)| any_error.is_some() && slot.loaded.is_some()) {
            slots.insert(key, Slot { source: None, progress: Progress::Settled, cause: any_error.clone(), ..slot });
        }
        self.publish(&slots);
    }

    fn begin(self: &Arc<Catalog>, is_wanted: &dyn Fn(&str) -> bool, most_loading: usize) {
        let mut slots = self.slots();
        let room =
            most_loading.saturating_sub(slots.values().filter(|slot| slot.progress == Progress::Loading).count());
        let is_due = |slot: &Slot| matches!(slot.progress, Progress::Due(time) if time <= Instant::now());
        for (key, slot) in slots.iter_mut().filter(|(key, slot)| is_due(slot) && is_wanted(&key.1)).take(room) {
            let (catalog, key, source) = (self.clone(), key.clone(), slot.source.clone().expect("it is due"));
            slot.progress = Progress::Loading;
            BACKGROUND.spawn(async move {
                let outcome = declaration::load(&source, catalog.timeout).await;
                catalog.finish(&key, source, outcome);
            });
        }
    }

    fn finish(&self, key: &(PathBuf, String), source: Source, outcome: Result<Entry, String>) {
        let mut slots = self.slots();
        let has_version = |slot: &Slot| slot.loaded.as_ref().is_some_and(|loaded| loaded.0 == source.version);
        let twin = slots.iter().find(|(other, slot)| other.1 == key.1 && *other != key && has_version(slot));
        let outcome = twin.map_or(outcome, |twin| Err(format!("{} has the same version of it", twin.1.file.display())));
        // The file may have changed again.
        let Some(slot) = slots.get_mut(key).filter(|slot| slot.source.as_ref() == Some(&source)) else { return };
        match outcome {
            Ok(entry) => {
                tracing::info!(version = source.version, "loaded `{}` from {}", source.name, slot.file.display());
                (slot.progress, slot.cause, slot.loaded) = (Progress::Settled, None, Some((source.version, entry)));
            }
            Err(cause) => (slot.progress, slot.cause) = (Progress::Due(Instant::now() + RETRY_INTERVAL), Some(cause)),
        }
        self.publish(&slots);
    }

    /// As in NiFi, the processors with one version make one bundle.
    fn publish(&self, slots: &Slots) {
        let mut published = self.published.lock().unwrap_or_else(PoisonError::into_inner);
        let mut versions = BTreeMap::<String, Vec<Entry>>::new();
        for (version, entry) in slots.values().flat_map(|slot| &slot.loaded) {
            versions.entry(version.clone()).or_default().push(*entry);
        }
        let mut is_news = published.len() != versions.len();
        published.retain(|version, _| versions.contains_key(version));
        for (version, entries) in versions {
            let revisions = |entries: &[Entry]| Vec::from_iter(entries.iter().map(|entry| entry.revision));
            if published.get(&version).is_none_or(|bundle| revisions(bundle.components) != revisions(&entries)) {
                let bundle = Bundle {
                    group: "org.apache.nifi",
                    name: Extensions::ARTIFACT,
                    version: version.clone().leak(),
                    feature: Some(crate::BUNDLE.name),
                    components: entries.leak(),
                    ..Bundle::DEFAULT
                };
                published.insert(version, Box::leak(Box::new(bundle)));
                is_news = true;
            }
        }
        let behind = slots.iter().filter(|(_, slot)| slot.cause.is_some() || slot.progress != Progress::Settled);
        let setbacks = Vec::from_iter(behind.map(|((_, name), slot)| Setback {
            file: slot.file.clone(),
            type_name: name.clone(),
            cause: slot.cause.clone(),
        }));
        let known = self.extensions.setbacks();
        setbacks.iter().filter(|it| it.cause.is_some() && !known.contains(it)).for_each(|it| tracing::error!("{it}"));
        is_news |= setbacks != known;
        self.extensions.publish(published.values().copied().collect(), setbacks);
        self.changed.get().filter(|_| is_news).inspect(|changed| changed());
    }

    fn slots(&self) -> MutexGuard<'_, Slots> {
        self.slots.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
