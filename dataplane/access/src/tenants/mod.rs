//! Users, groups and policies, kept in a file.

mod directory;
mod resource;

pub use directory::{Directory, Kind, Members, Policy, Revision, Tenant};
pub use resource::{GLOBAL_RESOURCES, RESTRICTIONS, Resource};

use crate::{ADMIN, Action, Authorizer, Result, User, document, lock, off_thread};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

/// The [`Authorizer`] that a node has unless it is given another.
pub struct Tenants {
    path: PathBuf,
    current: Mutex<Arc<Directory>>,
    changing: Mutex<()>,
}

impl Tenants {
    /// [`ADMIN`] and the `administrators` have every right, whatever the policies say, so no edit locks everyone out.
    pub fn open(directory: &Path, administrators: &[String]) -> Result<Arc<Tenants>> {
        let path = directory.join("tenants");
        let mut loaded: Directory = document::load(&path)?;
        administrators.iter().map(String::as_str).chain([ADMIN]).try_for_each(|it| loaded.appoint(it))?;
        Ok(Arc::new(Tenants { path, current: Mutex::new(Arc::new(loaded)), changing: Mutex::default() }))
    }

    pub fn current(&self) -> Arc<Directory> {
        lock(&self.current).clone()
    }

    /// The edit takes effect once it is durable, and not at all if it or the write fails.
    pub async fn change<T: Send + 'static>(
        self: &Arc<Self>,
        edit: impl FnOnce(&mut Directory) -> Result<T> + Send + 'static,
    ) -> Result<(T, Arc<Directory>)> {
        let this = self.clone();
        off_thread(move || {
            let _turn = lock(&this.changing);
            let mut draft = Directory::clone(&this.current());
            let outcome = edit(&mut draft)?;
            document::save(&this.path, &draft)?;
            *lock(&this.current) = Arc::new(draft);
            Ok((outcome, this.current()))
        })
        .await
    }
}

impl Authorizer for Tenants {
    fn allows(&self, user: &User, action: Action, chain: &[String]) -> bool {
        self.current().allows(user, action, chain)
    }
}

#[cfg(test)]
mod tests;
