//! Names of archive entries that cannot leave the directory in which they are unpacked.

/// The parts of a path, without a root, `.` or `..`. A `..` takes away the part before it, if there is one.
pub fn parts(path: &str) -> Vec<&str> {
    let mut parts = vec![];
    for part in path.split(['/', '\\']) {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    parts
}
