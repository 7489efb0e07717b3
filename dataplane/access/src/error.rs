//! What can go wrong, and the status that NiFi gives it.

use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use std::path::{Path, PathBuf};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Invalid(String),
    #[error("{0}")]
    Unauthenticated(String),
    #[error("{0}")]
    Forbidden(String),
    #[error("{0}")]
    NotFound(String),
    #[error("{0}")]
    Conflict(String),
    #[error("Too many logins have failed. Try again in {seconds} seconds.")]
    Throttled { seconds: u64 },
    #[error("The OpenID Connect provider failed: {0}")]
    Provider(String),
    /// A setting, or a file that one names, is unusable.
    #[error("{0}")]
    Setup(String),
    #[error("{path}: {1}", path = .0.display())]
    File(PathBuf, std::io::Error),
}

impl Error {
    pub fn status(&self) -> StatusCode {
        match self {
            Error::Invalid(_) => StatusCode::BAD_REQUEST,
            Error::Unauthenticated(_) => StatusCode::UNAUTHORIZED,
            Error::Forbidden(_) => StatusCode::FORBIDDEN,
            Error::NotFound(_) => StatusCode::NOT_FOUND,
            Error::Conflict(_) => StatusCode::CONFLICT,
            Error::Throttled { .. } => StatusCode::TOO_MANY_REQUESTS,
            Error::Provider(_) => StatusCode::BAD_GATEWAY,
            Error::Setup(_) | Error::File(..) => StatusCode::SERVICE_UNAVAILABLE,
        }
    }

    pub(crate) fn at(path: &Path) -> impl Fn(std::io::Error) -> Error {
        move |error| Error::File(path.to_owned(), error)
    }
}

impl IntoResponse for Error {
    fn into_response(self) -> Response {
        let (status, text) = (self.status(), self.to_string());
        match self {
            Error::Throttled { seconds } => (status, [(header::RETRY_AFTER, seconds)], text).into_response(),
            Error::Unauthenticated(_) => (status, [(header::WWW_AUTHENTICATE, "Bearer")], text).into_response(),
            // A stranger may be asking, and these name the node's files and hosts.
            Error::Provider(_) | Error::Setup(_) | Error::File(..) => {
                tracing::error!("{text}");
                (status, "Logins are not working. The node's log has the cause.").into_response()
            }
            _ => (status, text).into_response(),
        }
    }
}
