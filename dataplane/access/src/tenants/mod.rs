//! Users, groups and policies, kept in a file.

mod directory;
mod resource;

pub use directory::{Directory, Kind, Members, Policy, Revision, Tenant};
pub use resource::{GLOBAL_RESOURCES, RESTRICTIONS, Resource};

use crate::{ADMIN, Action, Authorizer, Error, Result, User, document, lock, off_thread};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

/// The [`Authorizer`] that a node has unless it is given another.
pub struct Tenants {
    path: PathBuf,
    current: Mutex<Arc<Directory>>,
    changing: Mutex<()>,
    /// Why the file could not be read.
    damage: Option<String>,
}

impl Tenants {
    /// [`ADMIN`] and the `administrators` have every right, whatever the policies say, so no edit locks everyone out.
    ///
    /// A file that cannot be read does not stop the flow. No one else has any right then, and the file is left as it is.
    pub fn open(directory: &Path, administrators: &[String]) -> Result<Arc<Tenants>> {
        let path = directory.join("tenants");
        let loaded = document::load::<Directory>(&path).map_err(|error| error.to_string());
        let damage = loaded.as_ref().err().cloned();
        damage.iter().for_each(|cause| tracing::error!("only administrators can use the API: {cause}"));
        let mut loaded = loaded.unwrap_or_default();
        administrators.iter().map(String::as_str).chain([ADMIN]).try_for_each(|it| loaded.appoint(it))?;
        Ok(Arc::new(Tenants { path, current: Mutex::new(Arc::new(loaded)), changing: Mutex::default(), damage }))
    }

    pub fn current(&self) -> Arc<Directory> {
        lock(&self.current).clone()
    }

    /// The edit takes effect once it is durable, and not at all if it or the write fails.
    ///
    /// It also gives the directory before and after.
    pub async fn change<T: Send + 'static>(
        self: &Arc<Self>,
        edit: impl FnOnce(&mut Directory) -> Result<T> + Send + 'static,
    ) -> Result<(T, [Arc<Directory>; 2])> {
        if let Some(cause) = &self.damage {
            return Err(Error::Setup(format!("{cause}; then restart the node")));
        }
        let this = self.clone();
        off_thread(move || {
            let _turn = lock(&this.changing);
            let mut draft = Directory::clone(&this.current());
            let outcome = edit(&mut draft)?;
            document::save(&this.path, &draft)?;
            let before = std::mem::replace(&mut *lock(&this.current), Arc::new(draft));
            Ok((outcome, [before, this.current()]))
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
