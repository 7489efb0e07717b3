//! `penstock doctor`.

use crate::settings::Settings;
use crate::{Failure, Outcome};
use bytesize::ByteSize;
use penstock_engine::runtime;
use penstock_storage::Host;
use penstock_storage::disk::{Access, BLOCK_BYTES, Buffer, Flush};
use rustix::process::{Resource, getrlimit};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::{Duration, Instant};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    settings: Settings,
}

/// What was found, and the fix if it needs one.
enum Verdict {
    Good(String),
    Poor(String, String),
    Fatal(String, String),
}

pub fn run(args: Args) -> Outcome {
    let config = args.settings.complete()?.storage()?;
    let ring = runtime::check_io_uring();
    let has_ring = ring.is_ok();
    let mut findings = vec![
        ("kernel", kernel(&rustix::system::uname().release().to_string_lossy())),
        (
            "io_uring",
            ring.map_or_else(|fix| Verdict::Fatal("unavailable".into(), fix), |()| Verdict::Good("available".into())),
        ),
        ("memlock", memlock(getrlimit(Resource::Memlock).current, config.shards)),
        ("open files", open_files(getrlimit(Resource::Nofile).maximum)),
        ("socket buffers", socket_buffers()),
    ];
    for volume in &config.volumes {
        // The volume may not have been made yet, and a check should not make it.
        let path = volume.path.ancestors().find(|path| path.exists()).unwrap_or(&volume.path);
        findings.push(("file system", file_system(path)));
        findings.extend(has_ring.then(|| ("flush latency", flush_latency(path))));
    }
    let mut out = io::stdout().lock();
    for (topic, verdict) in &findings {
        match verdict {
            Verdict::Good(found) => writeln!(out, "ok    {topic}: {found}")?,
            Verdict::Poor(found, fix) => writeln!(out, "warn  {topic}: {found}\n      {fix}")?,
            Verdict::Fatal(found, fix) => writeln!(out, "FAIL  {topic}: {found}\n      {fix}")?,
        }
    }
    if findings.iter().any(|finding| matches!(finding.1, Verdict::Fatal(..))) { Err(Failure::REPORTED) } else { Ok(()) }
}

fn kernel(release: &str) -> Verdict {
    let version: Vec<u32> =
        release.split(|c: char| !c.is_ascii_digit()).take(2).filter_map(|part| part.parse().ok()).collect();
    if version[..] >= [5, 19][..] {
        Verdict::Good(release.into())
    } else {
        Verdict::Fatal(release.into(), "install Linux 5.19 or later".into())
    }
}

fn memlock(limit: Option<u64>, shards: usize) -> Verdict {
    let found = limit.map_or("unlimited".into(), |bytes| ByteSize(bytes).to_string());
    if limit.is_none_or(|bytes| bytes >> 20 >= shards as u64) {
        return Verdict::Good(found);
    }
    Verdict::Poor(
        found,
        format!("{shards} shards need about {shards} MB: set LimitMEMLOCK={shards}M, or `ulimit -l {}`", shards << 10),
    )
}

fn open_files(limit: Option<u64>) -> Verdict {
    match limit {
        Some(most) if most < 16_384 => {
            Verdict::Poor(format!("at most {most}"), "each connection takes one: set LimitNOFILE=65536".into())
        }
        _ => Verdict::Good(limit.map_or("unlimited".into(), |most| format!("at most {most}"))),
    }
}

fn socket_buffers() -> Verdict {
    const WANTED: u64 = 4 << 20;
    let read = |name: &str| {
        std::fs::read_to_string(Path::new("/proc/sys/net/core").join(name)).ok()?.trim().parse::<u64>().ok()
    };
    let least = read("rmem_max").min(read("wmem_max"));
    let found = least.map_or("unknown".into(), |bytes| format!("up to {}", ByteSize(bytes)));
    if least >= Some(WANTED) {
        return Verdict::Good(found);
    }
    Verdict::Poor(
        found,
        format!("bursts of UDP will be dropped: run `sysctl net.core.rmem_max={WANTED} net.core.wmem_max={WANTED}`"),
    )
}

fn file_system(path: &Path) -> Verdict {
    let system = match rustix::fs::statfs(path) {
        Ok(system) => system,
        Err(error) => {
            return Verdict::Fatal(format!("{}: {error}", path.display()), "give a directory that can be read".into());
        }
    };
    let free = system.f_bavail * system.f_bsize as u64;
    let found = |name: &str| format!("{name} at {}, with {} free", path.display(), ByteSize(free));
    let elsewhere = |why: &str| format!("{why}; put --data on ext4 or XFS on a local disk");
    match system.f_type as u32 {
        0x0102_1994 | 0x8584_58f6 => Verdict::Fatal(found("memory"), elsewhere("nothing here survives a power cut")),
        0x4d44 | 0x2011_bab0 => {
            Verdict::Fatal(found("FAT"), elsewhere("it can neither rename safely nor free part of a file"))
        }
        0x6969 | 0xff53_4d42 | 0xfe53_4d42 | 0x6573_5546 => {
            Verdict::Poor(found("a remote or FUSE mount"), elsewhere("its flushes and locks cannot be vouched for"))
        }
        0x794c_7630 => Verdict::Poor(found("an overlay"), elsewhere("it goes when its container does")),
        0x9123_683e | 0x2fc1_2fc1 => Verdict::Poor(
            found("Btrfs or ZFS"),
            elsewhere("copy-on-write can need space for an overwrite, so a full disk may stop the node"),
        ),
        _ if free < 256 << 20 => {
            Verdict::Poor(found("a file system"), "sources are held when little is free; make room".into())
        }
        0xef53 => Verdict::Good(found("ext4")),
        0x5846_5342 => Verdict::Good(found("XFS")),
        other => Verdict::Good(found(&format!("type {other:#x}"))),
    }
}

fn flush_latency(directory: &Path) -> Verdict {
    let probe: PathBuf = directory.join(format!(".penstock-doctor-{}", std::process::id()));
    let path = probe.clone();
    let measured =
        runtime::block_on(async move |host| measure_flushes(&*host, &path).await).map_err(|error| error.to_string());
    let _ = std::fs::remove_file(probe);
    match measured.and_then(|times| times.map_err(|error| error.to_string())) {
        Err(cause) => Verdict::Fatal(
            format!("{}: {cause}", directory.display()),
            "give a directory that this user can write in".into(),
        ),
        Ok(times) => {
            let (median, worst) = (times[times.len() / 2], times[times.len() - 1]);
            let found = format!("{median:.2?} at the median and {worst:.2?} at worst, in {}", directory.display());
            let fix = "every acknowledgement waits this long; give --journal-volume a faster disk";
            if median < Duration::from_millis(5) { Verdict::Good(found) } else { Verdict::Poor(found, fix.into()) }
        }
    }
}

/// Writes as the journal does, to a file that has been written before. The times are sorted.
async fn measure_flushes(host: &dyn Host, path: &Path) -> io::Result<Vec<Duration>> {
    const BLOCKS: usize = 100;
    let (file, mut zeros) = (host.disk().open(path, Access::CreateNew).await?, Buffer::new());
    zeros.resize(BLOCKS * BLOCK_BYTES, 0);
    let (zeros, mut times) = (Rc::new(zeros), vec![]);
    file.write_at(0, zeros.clone(), 0..zeros.len(), Flush::Now).await?;
    for block in 0..BLOCKS {
        let began = Instant::now();
        file.write_at((block * BLOCK_BYTES) as u64, zeros.clone(), 0..BLOCK_BYTES, Flush::Now).await?;
        times.push(began.elapsed());
    }
    times.sort();
    Ok(times)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn judges_kernels_and_limits() {
        assert!(matches!(kernel("5.4.0-150-generic"), Verdict::Fatal(..)));
        assert!(matches!(kernel("6.1.0-rpi7"), Verdict::Good(_)));
        assert!(matches!(memlock(Some(8 << 20), 32), Verdict::Poor(_, fix) if fix.contains("LimitMEMLOCK=32M")));
        assert!(matches!(file_system(Path::new("/dev/shm")), Verdict::Fatal(..)));
    }
}
