//! Types that are loaded while the node runs, from the directories of `--extensions`.

use crate::{Bundle, Registry};
use std::path::PathBuf;
use std::sync::{Arc, PoisonError, RwLock, RwLockReadGuard};

/// Finds types in directories, and publishes them in a registry's [`Extensions`].
pub trait Loader: Send + Sync {
    /// Looks at the directories, and blocks until each wanted type in them is loaded or has failed to. Once it
    /// watches, it waits only for a few seconds.
    fn load(&self, is_wanted: Wanted);

    /// From now on it loads all types in the background, and calls `changed` whenever it has published.
    fn watch(&self, changed: Box<dyn Fn() + Send + Sync>);
}

/// A test of a type's name.
pub type Wanted = Box<dyn Fn(&str) -> bool + Send + Sync>;

/// Makes a bundle's loader for some directories.
pub type OpenLoader = fn(&[PathBuf], &Registry) -> Result<Arc<dyn Loader>, String>;

/// What has been loaded. Clones share it. Declarations are leaked, since running components refer to them.
#[derive(Clone, Default)]
pub struct Extensions(Arc<RwLock<Published>>);

#[derive(Default)]
pub(crate) struct Published {
    pub current: Vec<&'static Bundle>,
    /// Those that were published before, oldest first.
    pub earlier: Vec<&'static Bundle>,
    pub setbacks: Vec<Setback>,
}

/// Why a file's type is not loaded, or not as the file now has it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Setback {
    pub file: PathBuf,
    pub type_name: String,
    /// `None` while it is being loaded.
    pub cause: Option<String>,
}

impl Extensions {
    /// The artifact under which NiFi has Python processors.
    pub const ARTIFACT: &str = "python-extensions";

    /// Replaces all that was published before.
    pub fn publish(&self, bundles: Vec<&'static Bundle>, setbacks: Vec<Setback>) {
        let mut published = self.0.write().unwrap_or_else(PoisonError::into_inner);
        let mut gone = std::mem::take(&mut published.current);
        gone.retain(|old| !bundles.iter().any(|new| std::ptr::eq(*old, *new)));
        published.earlier.extend(gone);
        (published.current, published.setbacks) = (bundles, setbacks);
    }

    pub fn setbacks(&self) -> Vec<Setback> {
        self.read().setbacks.clone()
    }

    pub(crate) fn read(&self) -> RwLockReadGuard<'_, Published> {
        self.0.read().unwrap_or_else(PoisonError::into_inner)
    }
}

impl std::fmt::Display for Setback {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let (name, file) = (&self.type_name, self.file.display());
        match &self.cause {
            Some(cause) => write!(out, "`{name}` cannot be loaded from {file}: {cause}"),
            None => write!(out, "`{name}` is being loaded from {file}"),
        }
    }
}
