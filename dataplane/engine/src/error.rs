//! What a component can fail with. The kind decides what becomes of the FlowFile.

use crate::Key;
use penstock_storage::Error as StorageError;
use std::fmt;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// `?` on any standard error makes a data error, except that an error from storage stays one.
pub struct Error(Box<Inner>);

struct Inner {
    cause: Cause,
    message: String,
    attribute: Option<(Key<'static>, String)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Cause {
    Data,
    Retry,
    Storage,
    Stopped,
}

impl Error {
    /// The FlowFile is at fault. It goes to the failure relationship, or is penalized if there is none.
    pub fn data(message: impl fmt::Display) -> Error {
        Error::new(Cause::Data, message)
    }

    /// Something else is at fault for now. The FlowFile is penalized and stays queued.
    pub fn retry(message: impl fmt::Display) -> Error {
        Error::new(Cause::Retry, message)
    }

    /// Whether the FlowFile is at fault. A driver routes such an error's FlowFile, and returns any other error.
    pub fn is_data(&self) -> bool {
        self.0.cause == Cause::Data
    }

    /// Says what was being done.
    pub fn context(mut self, doing: impl fmt::Display) -> Error {
        self.0.message = format!("{doing}: {}", self.0.message);
        self
    }

    /// Gives the FlowFile an attribute, if this error sends it to the failure relationship.
    pub fn with_attribute(mut self, key: Key<'static>, value: impl fmt::Display) -> Error {
        self.0.attribute = Some((key, value.to_string()));
        self
    }

    /// As [`Error::with_attribute`], with the message as the value.
    pub fn told_in(self, key: Key<'static>) -> Error {
        let message = self.to_string();
        self.with_attribute(key, message)
    }

    pub(crate) fn attribute(&self) -> Option<&(Key<'static>, String)> {
        self.0.attribute.as_ref()
    }

    pub(crate) fn stopped() -> Error {
        Error::new(Cause::Stopped, "the component is stopping")
    }

    pub(crate) fn cause(&self) -> Cause {
        self.0.cause
    }

    fn new(cause: Cause, message: impl fmt::Display) -> Error {
        Error(Box::new(Inner { cause, message: message.to_string(), attribute: None }))
    }
}

impl<E: std::error::Error + 'static> From<E> for Error {
    fn from(error: E) -> Error {
        let mut message = error.to_string();
        let mut link: Option<&(dyn std::error::Error + 'static)> = Some(&error);
        while let Some(error) = link {
            if error.is::<StorageError>() {
                return Error::new(Cause::Storage, error);
            }
            if !message.contains(&error.to_string()) {
                message = format!("{message}: {error}");
            }
            // An I/O error's `source` skips the error that it wraps.
            let wrapped = error.downcast_ref::<std::io::Error>().and_then(std::io::Error::get_ref);
            link = wrapped.map(|wrapped| wrapped as _).or(error.source());
        }
        Error::new(Cause::Data, message)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.0.message)
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{:?}: {}", self.0.cause, self.0.message)
    }
}
