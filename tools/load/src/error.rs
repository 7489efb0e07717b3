//! Why a run could not take place. What goes wrong during one is a `Failure`, and is counted instead.

use std::io;
use std::path::{Path, PathBuf};

/// Why no report could be made. Each message is complete: it includes its cause.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Usage(String),
    #[error("cannot use {} for {option}: {problem}; give {expected}", path.display())]
    File { option: &'static str, path: PathBuf, problem: String, expected: &'static str },
    #[error("cannot resolve {host}: {cause}; check the host name")]
    Resolve { host: String, cause: io::Error },
    #[error("cannot connect to {target}: {cause}; {advice}")]
    Unreachable { target: String, cause: String, advice: &'static str },
    #[error("this system has no trusted certificates; give the server's authority with --ca")]
    NoTrustedCertificates,
    #[error("cannot {action}: {cause}")]
    System { action: &'static str, cause: io::Error },
}

impl Error {
    /// 2 for wrong usage, 1 for everything else.
    pub fn exit_code(&self) -> u8 {
        if matches!(self, Self::Usage(_)) { 2 } else { 1 }
    }

    pub(crate) fn file(option: &'static str, path: &Path, problem: impl ToString, expected: &'static str) -> Self {
        Self::File { option, path: path.to_owned(), problem: problem.to_string(), expected }
    }

    pub(crate) fn system(action: &'static str) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::System { action, cause }
    }
}
