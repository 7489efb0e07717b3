//! The interpreter, the cache that nodes and commands share, and the Python side of this crate, which is written there.

use crate::process::{Launch, Process};
use penstock_api::{DataSize, FromText};
use serde_json::json;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::Write;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::Duration;
use std::{env, fs, io};
use tokio::runtime::{Builder, Runtime};

macro_rules! embed {
    ($($directory:literal: $($module:literal)*;)*) => {
        &[$($((concat!($directory, $module, ".py"), include_str!(concat!("../runtime/", $directory, $module, ".py"))),)*)*]
    };
}

const FILES: &[(&str, &str)] = embed! {
    "": "__main__";
    "nifiapi/": "__init__" "__jvm__" "_host" "componentstate" "documentation" "flowfilesource" "flowfiletransform"
        "properties" "recordtransform" "relationship";
    "penstock_worker/": "__init__" "batch" "declaration" "environment" "jython" "link" "log" "orders" "processor"
        "script" "session" "survey";
};

/// The interpreter from which environments are made.
pub fn interpreter() -> PathBuf {
    variable("PENSTOCK_PYTHON").unwrap_or("python3".into())
}

pub fn cache() -> Result<PathBuf, String> {
    let shared = variable("XDG_CACHE_HOME").or_else(|| Some(variable("HOME")?.join(".cache")));
    let own = variable("PENSTOCK_PYTHON_CACHE").or(shared.map(|shared| shared.join("penstock/python")));
    let own = own.and_then(|own| std::path::absolute(own).ok()).filter(|own| own.to_str().is_some());
    own.ok_or("Python needs a directory for its environments; name one in PENSTOCK_PYTHON_CACHE".into())
}

/// How long a processor may take to be imported and to describe itself, or to check its settings.
pub fn load_timeout() -> Result<Duration, String> {
    let text = env::var("PENSTOCK_PYTHON_LOAD_TIMEOUT").unwrap_or("1 min".into());
    Duration::from_text(&text).map_err(|cause| format!("PENSTOCK_PYTHON_LOAD_TIMEOUT: {cause}"))
}

/// The directory that an interpreter is given to run.
pub fn runtime() -> Result<PathBuf, String> {
    let (cache, mut hasher) = (cache()?, DefaultHasher::new());
    FILES.hash(&mut hasher);
    let directory = cache.join(format!("runtime-{:016x}", hasher.finish()));
    // Another process may get there first.
    match (!directory.exists()).then(|| write_out(&cache, &directory)) {
        Some(Err(error)) if !directory.exists() => {
            Err(format!("cannot write in {}: {error}; name another in PENSTOCK_PYTHON_CACHE", cache.display()))
        }
        _ => Ok(directory),
    }
}

/// Makes a virtual environment unless it is there, and gives its interpreter.
pub async fn environment(
    name: &str,
    dependencies: &[String],
    requirements: Option<PathBuf>,
) -> Result<PathBuf, String> {
    const TIMEOUT: Duration = Duration::from_secs(3600);
    let order = json!({
        "order": "install", "cache": cache()?, "name": name, "dependencies": dependencies, "requirements": requirements,
    });
    let launch = Launch { memory: DataSize(u64::MAX), ..Launch::new(interpreter(), name) };
    let made = Process::start(launch)?.ask(&order, TIMEOUT, None).await;
    made.map_err(|cause| format!("its environment cannot be made: {cause}"))
}

/// Where types are loaded and settings checked, apart from the shards and the control thread.
pub static BACKGROUND: LazyLock<Runtime> = LazyLock::new(|| {
    let built = Builder::new_multi_thread().worker_threads(1).thread_name("extensions").enable_all().build();
    built.expect("a thread can be started")
});

/// Blocks until a task has run in the background. The caller may be inside another runtime.
pub fn wait_for<T: Send + 'static>(task: impl Future<Output = T> + Send + 'static) -> T {
    let ended = futures_lite::future::block_on(tokio::task::unconstrained(BACKGROUND.spawn(task)));
    ended.unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic()))
}

fn variable(name: &str) -> Option<PathBuf> {
    env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}

fn write_out(cache: &Path, directory: &Path) -> io::Result<()> {
    fs::DirBuilder::new().recursive(true).mode(0o700).create(cache)?;
    let draft = tempfile::tempdir_in(cache)?;
    for (name, text) in FILES {
        let path = draft.path().join(name);
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        let mut file = fs::File::create(path)?;
        file.write_all(text.as_bytes())?;
        file.sync_all()?;
    }
    fs::rename(draft.path(), directory)
}
