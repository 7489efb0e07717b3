//! Why io_uring cannot be had, and how to get it.

use rustix::io::Errno;
use std::io;

/// Opens this thread's ring. The error says what is in the way and what to change.
pub fn check_io_uring() -> Result<(), String> {
    penstock_ring::open().map_err(|error| explain(&error))
}

pub(super) fn explain(error: &io::Error) -> String {
    let disabled = std::fs::read_to_string("/proc/sys/kernel/io_uring_disabled").unwrap_or_default();
    format!("io_uring is not available ({error}): {}", remedy(Errno::from_io_error(error), disabled.trim()))
}

fn remedy(errno: Option<Errno>, disabled: &str) -> &'static str {
    match (errno, disabled) {
        (Some(Errno::PERM), "2") => "it is switched off; run `sysctl kernel.io_uring_disabled=0`",
        (Some(Errno::PERM), "1") => {
            "it is limited to one group; add this user to the group in the sysctl kernel.io_uring_group, \
             or run `sysctl kernel.io_uring_disabled=0`"
        }
        (Some(Errno::PERM | Errno::ACCESS | Errno::NOSYS), _) => {
            "a seccomp filter blocks it, as Docker's and Podman's default profiles do, or the kernel was built without \
             CONFIG_IO_URING; allow io_uring_setup, io_uring_enter and io_uring_register in the profile"
        }
        (Some(Errno::NOMEM), _) => {
            "the limit on locked memory is too low; raise it with `ulimit -l` or systemd's LimitMEMLOCK, to 1 MB a shard"
        }
        (Some(Errno::MFILE | Errno::NFILE), _) => "too many files are open; raise the limit with `ulimit -n`",
        _ => "Penstock needs Linux 5.19 or later, and 1 MB of lockable memory (`ulimit -l`) for each shard",
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_cause_gets_its_own_remedy() {
        assert!(remedy(Some(Errno::PERM), "2").contains("io_uring_disabled=0"));
        assert!(remedy(Some(Errno::PERM), "0").contains("seccomp"));
        assert!(remedy(Some(Errno::NOMEM), "0").contains("LimitMEMLOCK"));
    }
}
