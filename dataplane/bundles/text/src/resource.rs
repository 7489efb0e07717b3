//! Properties that hold either some text or the path of a file that holds it.

use penstock_api::Fault;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

/// The most that is read from such a file.
pub const MAX_FILE_BYTES: u64 = 64 << 20;

/// The text itself, or that of the file. It blocks.
pub fn read(value: &str) -> Result<String, Fault> {
    let name = value.trim();
    if name.starts_with("http://") || name.starts_with("https://") {
        return Err(Fault::unsupported("it cannot be fetched from a URL; give its text or the path of a file"));
    }
    if !names_file(value) {
        return Ok(value.to_owned());
    }
    let path = name.strip_prefix("file:").map_or(name, |path| path.strip_prefix("//").unwrap_or(path));
    let bytes =
        read_file(path.as_ref()).map_err(|error| Fault::environment(format_args!("cannot read {path}: {error}")))?;
    Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
}

/// A value names a file if it is one line that looks like a path, or like no JSON and no Grok definition.
pub fn names_file(value: &str) -> bool {
    let value = value.trim_start_matches('\u{feff}').trim();
    let is_comment = value.starts_with("//") || value.starts_with("/*");
    let is_json = is_comment || value.starts_with(['{', '[']) || matches!(value, "" | "true" | "false");
    let starts_as_path =
        value.split(char::is_whitespace).next().is_some_and(|word| word == value || word.contains('/'));
    !is_json && !value.contains('\n') && starts_as_path
}

/// It blocks.
pub fn read_file(path: &Path) -> io::Result<Vec<u8>> {
    if !path.metadata()?.is_file() {
        return Err(io::Error::other("it is not a plain file"));
    }
    let mut bytes = vec![];
    File::open(path)?.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > MAX_FILE_BYTES {
        return Err(io::Error::other(format!("it is larger than the limit of {} MB", MAX_FILE_BYTES >> 20)));
    }
    Ok(bytes)
}
