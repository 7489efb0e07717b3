//! One data directory, and the files found in it.

use super::Roles;
use crate::format::name::Name;
use std::any::Any;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicI64, AtomicU64};

pub(crate) struct Volume {
    pub id: u64,
    pub path: PathBuf,
    pub roles: Roles,
    /// Free space apart from the reserve, as last measured. It is negative once the reserve is being spent.
    pub room_bytes: AtomicI64,
    pub has_reserve: AtomicBool,
    /// After a failed write, other volumes are preferred until this uptime.
    pub suspect_until_ms: AtomicU64,
    pub _lock: Box<dyn Any + Send + Sync>,
}

impl Volume {
    pub fn manifest_path(&self) -> PathBuf {
        self.path.join("manifest")
    }

    pub fn reserve_path(&self) -> PathBuf {
        self.path.join("reserve")
    }

    pub fn quarantine_path(&self) -> PathBuf {
        self.path.join("quarantine")
    }
}

/// A file, and the space that it is counted as taking.
#[derive(Clone)]
pub(crate) struct Located {
    pub volume: Arc<Volume>,
    pub name: Name,
    pub bytes: u64,
}

impl Located {
    pub fn path(&self) -> PathBuf {
        self.volume.path.join(self.name.directory()).join(self.name.to_string())
    }
}
