//! Each component in the real engine, on a simulated disk.

mod bins;
mod compress_content;
mod encodings;
mod hashes;
mod identify_mime_type;
mod merge_formats;
mod slices;
mod split_text;
mod unpack_content;

use std::io::Write;
use std::process::{Command, Stdio};

/// Text that compresses, but not to nothing.
fn prose(bytes: usize) -> Vec<u8> {
    (0u64..).flat_map(|n| format!("line {n} says {}\n", n * n % 977).into_bytes()).take(bytes).collect()
}

/// What another program makes of the input. `None`, loudly, if it is not installed.
fn tool(command: &[&str], input: &[u8]) -> Option<Vec<u8>> {
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(input).unwrap();
    let arguments = command[1..].iter().map(|argument| argument.replace("FILE", file.path().to_str().unwrap()));
    let Ok(output) = Command::new(command[0]).args(arguments).stdin(Stdio::from(file.reopen().unwrap())).output()
    else {
        std::io::stderr().write_all(format!("NOT TESTED: `{}` is not installed\n", command[0]).as_bytes()).unwrap();
        return None;
    };
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    Some(output.stdout)
}
