//! Sending files and receiving into a directory, for the command line. Both calls block.

mod directory;
mod upload;

use std::cell::Cell;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::{Duration, Instant};

use futures_lite::future::or;
use tokio::sync::mpsc;

use crate::runtime::Tokio;
use crate::{Attributes, Context, Error, NodeId, Target};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Progress {
    /// Files that are durable at their destination.
    pub files: u64,
    /// Content that has been read or written. It runs ahead of `files`.
    pub bytes: u64,
    /// All the files and all their bytes. Only a sender knows them.
    pub total: Option<(u64, u64)>,
}

/// Sends files, and all the files under directories, and returns once the peer has confirmed every one.
///
/// Each has `attributes`, and `filename`, `path` and `uuid`. Broken links are retried until nothing has moved for
/// `patience`. The files are left as they are, and nothing is remembered: a second call sends them a second time.
pub fn send(
    target: &Target,
    paths: &[PathBuf],
    attributes: &Attributes,
    patience: Duration,
    mut progress: impl FnMut(Progress),
) -> Result<Progress, Error> {
    let upload = upload::Upload::list(paths, attributes).map_err(Error::storage)?;
    let transfer = async |context: &Context| {
        or(upload.finished(), async { match target.push(context, NodeId::random(), &upload).await {} }).await;
    };
    let stalled = |failure: Option<Error>| Err(failure.unwrap_or(Error::TimedOut));
    supervise(transfer, upload.progress(), Some(patience), stalled, &mut progress)
}

/// Receives into a directory, until nothing has arrived for `until_idle`, or else for ever.
///
/// A file appears whole, under its `filename`, and never replaces another. The directory's `.penstock` holds its
/// identity and its marks, so with a Penstock peer each file arrives exactly once, however often this is interrupted.
pub fn receive(
    target: &Target,
    directory: &Path,
    until_idle: Option<Duration>,
    mut progress: impl FnMut(Progress),
) -> Result<Progress, Error> {
    let sink = directory::Directory::open(directory).map_err(Error::storage)?;
    let transfer = async |context: &Context| match target.pull(context, sink.node, &sink).await {};
    let stalled = |failure: Option<Error>| match (failure, target) {
        (Some(error), _) => Err(error),
        // Over UDP an absent peer is only silent, and must not pass for an empty one.
        (None, Target::Penstock(_)) if !sink.reached.get() => Ok(false),
        (None, _) => Ok(!sink.is_receiving()),
    };
    supervise(transfer, &sink.progress, until_idle, stalled, &mut progress)
}

const REPORT_INTERVAL: Duration = Duration::from_millis(100);

/// Runs a transfer and reports on it. When it stands still, `stalled` hears its last failure and says whether to stop.
fn supervise(
    transfer: impl AsyncFnOnce(&Context),
    counted: &Cell<Progress>,
    patience: Option<Duration>,
    stalled: impl Fn(Option<Error>) -> Result<bool, Error>,
    progress: &mut dyn FnMut(Progress),
) -> Result<Progress, Error> {
    let (failed, mut failures) = mpsc::unbounded_channel();
    let report = Rc::new(move |_: &str, error: &Error| drop(failed.send(error.clone())));
    let context = Context { report, ..Context::new(Tokio) };
    let watching = async {
        let (mut seen, mut since, mut last_failure) = (counted.get(), Instant::now(), None);
        loop {
            context.runtime.sleep(REPORT_INTERVAL).await;
            if std::mem::replace(&mut seen, counted.get()) != counted.get() {
                (since, last_failure) = (Instant::now(), None);
                progress(seen);
            }
            while let Ok(error) = failures.try_recv() {
                if error.needs_operator() {
                    return Err(error);
                }
                last_failure = Some(error);
            }
            if patience.is_some_and(|patience| since.elapsed() >= patience) && stalled(last_failure.clone())? {
                return Ok(());
            }
        }
    };
    let transferring = async {
        transfer(&context).await;
        Ok(())
    };
    Tokio::block_on(or(transferring, watching)).map_err(Error::link)??;
    progress(counted.get());
    Ok(counted.get())
}

fn at(path: &Path) -> impl Fn(std::io::Error) -> std::io::Error {
    move |error| std::io::Error::new(error.kind(), format!("{}: {error}", path.display()))
}
