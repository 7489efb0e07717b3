//! Passwords, as Argon2id hashes in a file that the command line may change while the node runs.

use crate::authorizer::check_identity;
use crate::document::{self, Stamp};
use crate::{ADMIN, Error, Result, lock, secret};
use argon2::{Algorithm, Argon2, Block, Params, Version};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

/// Whatever takes or makes a password blocks, for some tens of milliseconds.
pub struct Passwords {
    directory: PathBuf,
    seen: Mutex<(Stamp, Arc<Hashes>)>,
}

impl Passwords {
    pub fn in_directory(directory: &Path) -> Passwords {
        Passwords { directory: directory.to_owned(), seen: Mutex::default() }
    }

    /// 144 random bits, in characters that need no quoting in a shell or a form.
    pub fn generate() -> String {
        secret::encode(secret::random::<18>()).replace(['-', '_'], "x")
    }

    /// It ends the user's sessions.
    pub fn set(&self, identity: &str, password: &str) -> Result<()> {
        check_identity(identity)?;
        if password.chars().count() < LEAST_CHARACTERS || password.len() > MAX_BYTES {
            let rule =
                format!("a password must have at least {LEAST_CHARACTERS} characters and at most {MAX_BYTES} bytes");
            return Err(Error::Invalid(rule));
        }
        let hash = Hash::of(password)?;
        self.change(|hashes| drop(hashes.insert(identity.into(), hash)))
    }

    /// Whether there was one. It ends the user's sessions.
    pub fn remove(&self, identity: &str) -> Result<bool> {
        self.change(|hashes| hashes.remove(identity).is_some())
    }

    /// Gives the administrator a password, unless one was ever set here. Only the caller will know it.
    pub fn generate_first(&self) -> Result<Option<String>> {
        if self.were_ever_set() {
            return Ok(None);
        }
        let password = Passwords::generate();
        let hash = Hash::of(&password)?;
        self.change(|hashes| hashes.is_empty().then(|| hashes.insert(ADMIN.into(), hash)).map(|_| password))
    }

    pub fn were_ever_set(&self) -> bool {
        self.path().exists()
    }

    /// The [edition](Self::edition) of the password, if it is right. An unknown user takes as long as a known one.
    pub(crate) fn verify(&self, identity: &str, password: &str) -> Result<Option<String>> {
        let (hashes, decoy) = (self.current()?, Hash::blank());
        let known = hashes.get(identity).unwrap_or(&decoy);
        Ok(secret::same(&known.compute(password)?, &known.hash).then(|| known.salt.clone()))
    }

    /// Text that changes whenever the user's password does.
    pub(crate) fn edition(&self, identity: &str) -> Result<Option<String>> {
        Ok(self.current()?.get(identity).map(|hash| hash.salt.clone()))
    }

    fn path(&self) -> PathBuf {
        self.directory.join("passwords")
    }

    fn current(&self) -> Result<Arc<Hashes>> {
        let (stamp, mut seen) = (document::stamp(&self.path()), lock(&self.seen));
        if stamp != seen.0 {
            *seen = (stamp, Arc::new(document::load(&self.path())?));
        }
        Ok(seen.1.clone())
    }

    fn change<T>(&self, edit: impl FnOnce(&mut Hashes) -> T) -> Result<T> {
        document::make_directory(&self.directory)?;
        let turn = File::open(&self.directory).and_then(|directory| directory.lock().map(|()| directory));
        let _turn = turn.map_err(Error::at(&self.directory))?;
        let mut hashes = document::load(&self.path())?;
        let outcome = edit(&mut hashes);
        document::save(&self.path(), &hashes).map(|()| outcome)
    }
}

const LEAST_CHARACTERS: usize = 12;
const MAX_BYTES: usize = 1024;

type Hashes = BTreeMap<String, Hash>;

#[derive(Serialize, Deserialize)]
struct Hash {
    memory_kib: u32,
    passes: u32,
    salt: String,
    hash: String,
}

impl Hash {
    fn blank() -> Hash {
        Hash { memory_kib: 19 << 10, passes: 2, salt: secret::encode(secret::random::<16>()), hash: String::new() }
    }

    fn of(password: &str) -> Result<Hash> {
        let blank = Hash::blank();
        Ok(Hash { hash: blank.compute(password)?, ..blank })
    }

    fn compute(&self, password: &str) -> Result<String> {
        /// From 32 MiB on, the C library always maps a block by itself and unmaps it when it is freed. The node's own
        /// allocator would keep the pages. Those that are not touched cost nothing.
        const LEAST_BLOCKS: usize = 33 << 10;
        let failed = |error| Error::Setup(format!("cannot hash a password: {error}"));
        let params = Params::new(self.memory_kib, self.passes, 1, None).map_err(failed)?;
        let blocks = params.block_count();
        let mut memory = allocator_api2::vec::Vec::with_capacity_in(blocks.max(LEAST_BLOCKS), std::alloc::System);
        memory.resize(blocks, Block::new());
        let mut hash = [0; 32];
        Argon2::new(Algorithm::Argon2id, Version::V0x13, params)
            .hash_password_into_with_memory(password.as_bytes(), self.salt.as_bytes(), &mut hash, &mut memory[..])
            .map_err(failed)?;
        Ok(secret::encode(hash))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_password_is_made_once_and_another_process_can_change_it() {
        let data = tempfile::tempdir().unwrap();
        let [node, command] = [(); 2].map(|()| Passwords::in_directory(&crate::directory(data.path())));
        let first = node.generate_first().unwrap().unwrap();
        assert!(node.generate_first().unwrap().is_none() && node.verify(ADMIN, &first).unwrap().is_some());
        assert!(node.verify("nobody", &first).unwrap().is_none() && node.verify("nobody", "").unwrap().is_none());
        assert!(!std::fs::read_to_string(node.path()).unwrap().contains(&first));

        assert!(command.set(ADMIN, "too short").is_err());
        command.set(ADMIN, "long enough to do").unwrap();
        assert!(node.verify(ADMIN, &first).unwrap().is_none());
        assert!(node.verify(ADMIN, "long enough to do").unwrap().is_some());

        assert!(command.remove(ADMIN).unwrap());
        assert!(node.generate_first().unwrap().is_none(), "a login that was removed stays removed");
    }
}
