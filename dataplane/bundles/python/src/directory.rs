//! What a directory of extensions holds: lone files and packages, each of which is loaded as a whole.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{fs, io};

/// It is equal to itself at another time only if none of its files has changed.
#[derive(Clone, PartialEq)]
pub struct Unit {
    pub directory: PathBuf,
    /// By their paths from the directory. The error is why a package cannot be listed.
    pub files: Result<BTreeMap<String, Stamp>, String>,
}

type Stamp = (u64, Option<SystemTime>);

/// By the path of the file or the package.
pub fn units(directory: &Path) -> io::Result<BTreeMap<PathBuf, Unit>> {
    let entries = entries(directory)?;
    let requirements = entries.iter().filter(|(name, metadata)| name == "requirements.txt" && metadata.is_file());
    let mut units = BTreeMap::new();
    for entry @ (name, metadata) in &entries {
        let path = directory.join(name);
        if metadata.is_dir() {
            let mut files = BTreeMap::new();
            let files = walk(&path, "", &mut files).map(|()| files).map_err(|error| error.to_string());
            if files.as_ref().map_or(true, |files| files.keys().any(|name| name.ends_with(".py"))) {
                units.insert(path.clone(), Unit { directory: path, files });
            }
        } else if name.ends_with(".py") {
            let files = requirements.clone().chain([entry]).map(|(name, metadata)| (name.clone(), stamp(metadata)));
            units.insert(path, Unit { directory: directory.into(), files: Ok(files.collect()) });
        }
    }
    Ok(units)
}

fn walk(root: &Path, prefix: &str, files: &mut BTreeMap<String, Stamp>) -> io::Result<()> {
    const MAX_FILES: usize = 2000;
    const MAX_DEPTH: usize = 12;
    for (name, metadata) in entries(&root.join(prefix))? {
        if files.len() == MAX_FILES || prefix.matches('/').count() > MAX_DEPTH {
            return Err(io::Error::other(format!(
                "a package may have {MAX_FILES} files, {MAX_DEPTH} directories deep"
            )));
        }
        let path = format!("{prefix}{name}");
        match metadata.is_dir() {
            true => walk(root, &format!("{path}/"), files)?,
            false => drop(files.insert(path, stamp(&metadata))),
        }
    }
    Ok(())
}

/// Files and directories, through links, but for hidden ones, caches and virtual environments.
fn entries(directory: &Path) -> io::Result<Vec<(String, fs::Metadata)>> {
    let mut found = vec![];
    for entry in fs::read_dir(directory)? {
        let entry = entry?;
        let name = entry.file_name().into_string().ok().filter(|name| !name.starts_with('.') && name != "__pycache__");
        let metadata = fs::metadata(entry.path()).ok();
        found.extend(
            name.zip(metadata.filter(|it| it.is_file() || it.is_dir() && !entry.path().join("pyvenv.cfg").exists())),
        );
    }
    Ok(found)
}

fn stamp(metadata: &fs::Metadata) -> Stamp {
    (metadata.len(), metadata.modified().ok())
}
