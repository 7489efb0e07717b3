//! The running flow as it is kept on disk, and its earlier versions.

use super::audit::Entry;
use super::vault::Vault;
use crate::refusal::{Refusal, Result};
use penstock_access::write_private;
use penstock_flow::{Flow, read};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

/// It is JSON, sealed by the [`Vault`].
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Saved {
    /// It rises with each change, a start or a stop too. Zero is a node that has never run.
    pub version: u64,
    /// The version at which the YAML last changed, under which it is kept in the history.
    pub flow_version: u64,
    /// The flow that an undo brings back.
    pub previous: Option<u64>,
    pub yaml: String,
    /// The ids of the processors and ports that someone has stopped.
    pub stopped: BTreeSet<String>,
    /// Of the file's flow when it was last read, which tells whether the file or the running flow has changed since.
    pub file_digest: String,
    /// What made this version. They are durable with it, so a crash cannot leave them out of the audit.
    pub actions: Vec<Entry>,
    /// The digest of the last flow that it had in common with a cluster.
    pub agreed: String,
    /// The node is handing its FlowFiles to its cluster, through queues that a start must have again.
    pub is_offloading: bool,
    #[serde(skip)]
    pub sealed: Vec<u8>,
}

const KEPT_VERSIONS: usize = 100;

impl Saved {
    pub fn open(sealed: Vec<u8>, vault: &Vault) -> Result<(Saved, Flow), String> {
        let saved: Saved = serde_json::from_slice(&vault.unseal(&sealed)?).map_err(|error| error.to_string())?;
        let reading = read(saved.yaml.as_bytes());
        match (reading.flow, reading.problems.first()) {
            (Some(flow), None) => Ok((Saved { sealed, ..saved }, flow)),
            (_, problem) => Err(problem.map(ToString::to_string).unwrap_or_default()),
        }
    }

    /// Of what runs.
    pub fn digest(&self) -> String {
        digest(&format!("{}{:?}", self.yaml, self.stopped))
    }

    pub fn seal(&mut self, vault: &Vault) {
        self.sealed = vault.seal(serde_json::to_vec(self).expect("plain data"));
    }

    /// Puts it in the history, before another takes its place.
    pub fn keep(&self, data: &Path) -> Result<(), String> {
        if self.version == 0 {
            return Ok(());
        }
        for old in Saved::versions(data).iter().rev().skip(KEPT_VERSIONS - 1) {
            let _ = std::fs::remove_file(file(data, *old));
        }
        let path = file(data, self.flow_version);
        let written = std::fs::create_dir_all(data.join("history")).and_then(|()| write_private(&path, &self.sealed));
        written.map_err(|error| format!("cannot write {}: {error}", path.display()))
    }

    pub fn recall(data: &Path, version: u64, vault: &Vault) -> Result<(Saved, Flow)> {
        let absent =
            |_| Refusal::absent(format_args!("Version {version} is not among the last {KEPT_VERSIONS} edits."));
        let opened = Saved::open(std::fs::read(file(data, version)).map_err(absent)?, vault);
        opened.map_err(|cause| Refusal::conflict(format_args!("Version {version} cannot be read: {cause}.")))
    }

    pub fn versions(data: &Path) -> Vec<u64> {
        let entries = std::fs::read_dir(data.join("history")).into_iter().flatten().flatten();
        let numbers = entries.filter_map(|entry| entry.file_name().to_str()?.strip_suffix(".flow")?.parse().ok());
        numbers.collect::<BTreeSet<u64>>().into_iter().collect()
    }
}

pub fn digest(yaml: &str) -> String {
    hex::encode(ring::digest::digest(&ring::digest::SHA256, yaml.as_bytes()))
}

fn file(data: &Path, version: u64) -> PathBuf {
    data.join(format!("history/{version}.flow"))
}
