//! Parameter values that are kept outside the flow, and are fetched whenever it is compiled.

use crate::model::Provider;
use std::io::Read;
use std::path::Path;

const MAX_VALUE_BYTES: u64 = 1 << 20;

impl Provider {
    /// The error names the variable or the file.
    pub(super) fn fetch(&self, name: &str) -> Result<String, String> {
        let Provider::Files(directory) = self else {
            return std::env::var(name).map_err(|error| format!("`{name}`: {error}"));
        };
        if Path::new(name).file_name() != Some(name.as_ref()) {
            return Err(format!("`{name}` cannot be the name of a file in {directory}"));
        }
        let (path, mut text) = (Path::new(directory.as_str()).join(name), String::new());
        let read = std::fs::File::open(&path).and_then(|file| file.take(MAX_VALUE_BYTES + 1).read_to_string(&mut text));
        match read {
            Ok(length) if length as u64 > MAX_VALUE_BYTES => Err(format!("{} is over 1 MB", path.display())),
            // Editors add these, and no secret is meant to have them.
            Ok(_) => Ok(text.trim_start_matches('\u{feff}').trim_end_matches(['\r', '\n']).to_owned()),
            Err(error) => Err(format!("{}: {error}", path.display())),
        }
    }
}
