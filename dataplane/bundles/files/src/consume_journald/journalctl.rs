//! Runs `journalctl` and reads its export format. It blocks, so it runs off the shard.

use std::io::{self, BufRead, BufReader, Read};
use std::path::PathBuf;
use std::process::{Command, Stdio};

#[derive(Clone)]
pub struct Journal {
    pub scope: Option<&'static str>,
    pub directory: Option<PathBuf>,
}

#[derive(Default)]
pub struct Entry {
    pub cursor: String,
    /// Since 1970.
    pub time_us: i64,
    pub fields: Vec<(String, Vec<u8>)>,
    bytes: u64,
}

const MAX_ENTRY_BYTES: u64 = 4 << 20;
const MAX_BATCH_BYTES: u64 = 16 << 20;

impl Journal {
    /// The entries after a cursor, or the first if it is empty.
    pub fn read(&self, cursor: &str, most: usize) -> io::Result<Vec<Entry>> {
        self.run(&if cursor.is_empty() { "--no-tail".into() } else { format!("--after-cursor={cursor}") }, most)
    }

    /// Empty if there are no entries.
    pub fn last_cursor(&self) -> io::Result<String> {
        Ok(self.run("--lines=1", 1)?.pop().map(|entry| entry.cursor).unwrap_or_default())
    }

    fn run(&self, position: &str, most: usize) -> io::Result<Vec<Entry>> {
        let mut command = Command::new("journalctl");
        command.args(["--output=export", "--all", "--no-pager", "--quiet", position]).args(self.scope);
        command.args(self.directory.iter().flat_map(|directory| ["--directory".as_ref(), directory.as_os_str()]));
        let spawned = command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
        let mut child = spawned.map_err(|error| io::Error::other(format!("cannot run journalctl: {error}")))?;
        let (output, mut errors) = (child.stdout.take().expect("piped"), child.stderr.take().expect("piped"));
        std::thread::scope(|scope| {
            let complaint = scope.spawn(move || {
                let mut start = vec![];
                let _ = errors
                    .by_ref()
                    .take(1024)
                    .read_to_end(&mut start)
                    .and_then(|_| io::copy(&mut errors, &mut io::sink()));
                String::from_utf8_lossy(&start).trim().to_owned()
            });
            let entries = read_entries(&mut BufReader::new(output), most);
            let has_ended = entries.as_ref().is_ok_and(Vec::is_empty);
            if !has_ended {
                // It may have ended by itself.
                let _ = child.kill();
            }
            match child.wait()? {
                status if has_ended && !status.success() => Err(io::Error::other(format!(
                    "journalctl failed ({status}): {}",
                    complaint.join().unwrap_or_default()
                ))),
                _ => entries,
            }
        })
    }
}

impl Entry {
    pub fn get(&self, name: &str) -> Option<&[u8]> {
        self.fields.iter().rfind(|field| field.0 == name).map(|field| &*field.1)
    }
}

/// A field is `NAME=value`, or a name, a length and bytes. An empty line ends an entry.
fn read_entries(input: &mut impl BufRead, most: usize) -> io::Result<Vec<Entry>> {
    /// A name has at most 64 characters.
    const MAX_NAME_BYTES: u64 = 128;
    let (mut entries, mut entry, mut batch_bytes) = (vec![], Entry::default(), 0);
    while entries.len() < most && batch_bytes < MAX_BATCH_BYTES {
        let (mut line, room) = (vec![], MAX_ENTRY_BYTES.saturating_sub(entry.bytes));
        if input.take(room + MAX_NAME_BYTES).read_until(b'\n', &mut line)? == 0 {
            break;
        }
        if line.pop_if(|last| *last == b'\n').is_none() {
            input.skip_until(b'\n')?;
        }
        if line.is_empty() {
            batch_bytes += entries.push_mut(std::mem::take(&mut entry)).bytes;
            continue;
        }
        let mut value = vec![];
        if let Some(equals) = memchr::memchr(b'=', &line) {
            value = line.split_off(equals + 1);
            line.pop();
        } else {
            let mut length = [0; 8];
            input.read_exact(&mut length)?;
            let mut field = input.take(u64::from_le_bytes(length).saturating_add(1));
            field.by_ref().take(room.min(u64::from_le_bytes(length))).read_to_end(&mut value)?;
            io::copy(&mut field, &mut io::sink())?;
        }
        let name = String::from_utf8_lossy(&line).into_owned();
        match &*name {
            "__CURSOR" => entry.cursor = String::from_utf8_lossy(&value).into(),
            "__REALTIME_TIMESTAMP" => entry.time_us = String::from_utf8_lossy(&value).parse().unwrap_or_default(),
            _ if name.starts_with("__") || room == 0 => {}
            _ => {
                entry.bytes += (name.len() + value.len()) as u64;
                entry.fields.push((name, value));
            }
        }
    }
    Ok(entries)
}
