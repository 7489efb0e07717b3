use crate::{details, transfer};
use futures_util::future::join_all;
use penstock_api::fs::{self, Access, File};
use penstock_api::{Choice, Component, Context, Driver, Error, Event, Expr, FlowFile, Relationship, Result};
use std::fs::Metadata;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

/// Replaces each FlowFile's content with that of a regular file.
///
/// The file is moved or deleted only once the FlowFile is durable, and only if it has not changed since it was read.
/// If that fails, there is a warning.
#[derive(Component)]
#[component(nifi = "org.apache.nifi.processors.standard.FetchFile", restricted = [ReadFiles, WriteFiles])]
pub struct FetchFile {
    /// The file's path.
    #[property("File to Fetch", default = "${absolute.path}/${filename}")]
    path: Expr<PathBuf>,
    /// What becomes of the file.
    #[property("Completion Strategy", default = "None")]
    completion: Completion,
    /// Where to move it. The directory is created if it is missing.
    #[property("Move Destination Directory", when = completion == Completion::Move, required)]
    destination: Option<Expr<PathBuf>>,
    /// What to do if that has a file of the same name.
    #[property("Move Conflict Strategy", default = "Rename")]
    conflict: Conflict,
    /// How a missing file is reported.
    #[property("File not Found Log Level", was = "Log level when file not found", default = "ERROR")]
    not_found_level: Level,
    /// How a file that may not be read is reported.
    #[property("Permission Denied Log Level", was = "Log level when permission denied", default = "ERROR")]
    denied_level: Level,
    /// FlowFiles with the file's content.
    success: Relationship,
    /// FlowFiles whose file does not exist. They are penalized.
    #[relationship("not.found")]
    not_found: Relationship,
    /// FlowFiles whose file may not be read. They are penalized.
    #[relationship("permission.denied")]
    denied: Relationship,
    /// FlowFiles whose file cannot be read for another reason, or could not be moved. They are penalized.
    #[relationship(failure)]
    failure: Relationship,
}

#[derive(Choice, Clone, Copy, PartialEq)]
enum Completion {
    /// It stays.
    None,
    /// It is moved.
    #[choice("Move File")]
    Move,
    /// It is deleted.
    #[choice("Delete File")]
    Delete,
}

#[derive(Choice, Clone, Copy, PartialEq)]
enum Conflict {
    /// Adds the FlowFile's uuid to the name, before its extension.
    Rename,
    /// Replaces the other file.
    #[choice("Replace File")]
    Replace,
    /// Keeps the other file, and deletes this one.
    #[choice("Keep Existing")]
    Keep,
    /// Fetches nothing.
    Fail,
}

#[derive(Choice, Clone, Copy)]
enum Level {
    /// In the log, at the debug level.
    #[choice("DEBUG", "TRACE")]
    Debug,
    /// In the log.
    #[choice("INFO")]
    Info,
    /// As a warning.
    #[choice("WARN")]
    Warn,
    /// As an error.
    #[choice("ERROR", "FATAL", "CRITICAL")]
    Error,
    /// Not at all.
    #[choice("NONE", "OFF")]
    None,
}

/// A file that has been read, and is to go.
struct Fetched {
    path: PathBuf,
    metadata: Metadata,
    /// `None` deletes it.
    target: Option<PathBuf>,
    uuid: String,
}

impl Driver for FetchFile {
    async fn run(&self, cx: &Context) -> Result<()> {
        const MAX_FILES: usize = 16;
        while let Some(mut session) = cx.input(None).await {
            let Some(permit) = cx.unless_stopped(cx.permit()).await else { break };
            let most = if cx.is_paced() { 1 } else { MAX_FILES };
            let mut files: Vec<FlowFile> = std::iter::from_fn(|| session.take()).take(most).collect();
            let (outcomes, mut fetched) = (join_all(files.iter_mut().map(|file| self.fetch(file, cx))).await, vec![]);
            for (mut file, outcome) in files.into_iter().zip(outcomes) {
                match outcome {
                    Ok((to, done)) => {
                        fetched.extend(done.filter(|_| self.completion != Completion::None));
                        session.route(file, to);
                    }
                    Err(error) if error.is_data() => {
                        cx.error(format_args!("FlowFile {}: {error}", file.uuid()));
                        file.penalize();
                        session.route(file, self.failure);
                    }
                    Err(error) => drop(session.conclude(file, Err(error))),
                }
            }
            let commit = session.commit().await?;
            if !fetched.is_empty() {
                let (conflict, cx) = (self.conflict, cx.clone());
                let failure = move |file: Fetched| Some((file.complete(conflict).err()?, file.path));
                let complete = async move {
                    let failures = cx.blocking(move || Vec::from_iter(fetched.into_iter().filter_map(failure))).await;
                    for (error, path) in failures {
                        cx.warn(format_args!("{} was fetched, but is left where it was: {error}", path.display()));
                    }
                };
                commit.then(complete).await;
            }
            drop(permit);
        }
        Ok(())
    }
}

impl FetchFile {
    async fn fetch(&self, file: &mut FlowFile, cx: &Context) -> Result<(Relationship, Option<Fetched>)> {
        let path = std::path::absolute(self.path.eval(file)?)?;
        let explain = |error: Error| error.context(format_args!("cannot fetch {}", path.display()));
        let source = match File::open(&path, Access::Read).await {
            Ok(source) => source,
            Err(error) => {
                let (to, level) = match error.kind() {
                    ErrorKind::NotFound => (self.not_found, self.not_found_level),
                    ErrorKind::PermissionDenied => (self.denied, self.denied_level),
                    _ => return Err(explain(error.into())),
                };
                level.report(explain(error.into()), cx);
                file.penalize().report(Event::Route, cx.relationship_name(to));
                return Ok((to, None));
            }
        };
        let metadata = source.as_std().metadata()?;
        if !metadata.is_file() {
            return Err(explain(Error::data("it is not a regular file")));
        }
        let target = self.target(&path, file, cx).await.map_err(explain)?;
        let content = transfer::read(&source, metadata.len(), cx).await.map_err(explain)?;
        file.set_content(content).report(Event::Fetch, details::uri(&path));
        Ok((self.success, Some(Fetched { path, metadata, target, uuid: file.uuid().into() })))
    }

    /// Where the file is to be moved, once it is known that it can be.
    async fn target(&self, path: &Path, file: &FlowFile, cx: &Context) -> Result<Option<PathBuf>> {
        let Some(destination) = &self.destination else { return Ok(None) };
        let directory = std::path::absolute(destination.eval(file)?)?;
        let (target, may_clash) =
            (directory.join(path.file_name().unwrap_or_default()), self.conflict != Conflict::Fail);
        let explain = |error| Error::data(format_args!("it cannot be moved to {}: {error}", directory.display()));
        fs::create_directories(&directory).await.map_err(explain)?;
        let checked = directory.clone();
        let check = move || match rustix::fs::access(checked, rustix::fs::Access::WRITE_OK) {
            Ok(()) if may_clash || !target.exists() => Ok(Some(target)),
            Ok(()) => Err(ErrorKind::AlreadyExists.into()),
            Err(error) => Err(error.into()),
        };
        cx.blocking(check).await.map_err(explain)
    }
}

impl Fetched {
    fn complete(&self, conflict: Conflict) -> io::Result<()> {
        if !details::is_same(&self.metadata, &self.path.metadata()?) {
            return Err(io::Error::other("it has changed"));
        }
        let Some(target) = &self.target else { return std::fs::remove_file(&self.path) };
        match conflict {
            _ if target.metadata().is_ok_and(|other| details::is_same(&self.metadata, &other)) => Ok(()),
            _ if !target.exists() => self.move_to(target),
            Conflict::Replace => self.move_to(target),
            Conflict::Keep => std::fs::remove_file(&self.path),
            Conflict::Fail => Err(ErrorKind::AlreadyExists.into()),
            Conflict::Rename => {
                let name = target.file_name().unwrap_or_default().to_string_lossy();
                let (stem, extension) = details::split_extension(&name);
                self.move_to(&target.with_file_name(format!("{stem}-{}{extension}", self.uuid)))
            }
        }
    }

    fn move_to(&self, target: &Path) -> io::Result<()> {
        match std::fs::rename(&self.path, target) {
            Err(error) if error.kind() == ErrorKind::CrossesDevices => {}
            outcome => return outcome,
        }
        let hidden = target.with_file_name(format!(".{}", self.uuid));
        let copy = || {
            std::fs::copy(&self.path, &hidden)?;
            let copy = std::fs::File::open(&hidden)?;
            copy.set_modified(self.metadata.modified()?)?;
            copy.sync_all()?;
            std::fs::rename(&hidden, target)
        };
        copy().inspect_err(|_| _ = std::fs::remove_file(&hidden))?;
        transfer::excuse_refused_sync(std::fs::File::open(target.parent().unwrap_or(target))?.sync_all())?;
        std::fs::remove_file(&self.path)
    }
}

impl Level {
    fn report(self, error: Error, cx: &Context) {
        match self {
            Level::Debug => tracing::debug!(component = cx.name(), "{error}"),
            Level::Info => tracing::info!(component = cx.name(), "{error}"),
            Level::Warn => cx.warn(error),
            Level::Error => cx.error(error),
            Level::None => {}
        }
    }
}
