//! Why a request or a change was refused.

use axum::http::StatusCode;
use axum::http::header::WWW_AUTHENTICATE;
use axum::response::{IntoResponse, Response};
use std::fmt::{self, Display};

pub type Result<T, E = Refusal> = std::result::Result<T, E>;

/// As in NiFi, the reply is the message as plain text.
#[derive(Debug)]
pub struct Refusal {
    pub status: StatusCode,
    pub message: String,
}

impl Refusal {
    pub fn new(status: StatusCode, message: impl Display) -> Refusal {
        Refusal { status, message: message.to_string() }
    }

    /// The request is wrong whatever the node's state.
    pub fn invalid(message: impl Display) -> Refusal {
        Refusal::new(StatusCode::BAD_REQUEST, message)
    }

    pub fn forbidden(message: impl Display) -> Refusal {
        Refusal::new(StatusCode::FORBIDDEN, message)
    }

    pub fn absent(message: impl Display) -> Refusal {
        Refusal::new(StatusCode::NOT_FOUND, message)
    }

    /// It cannot be done as things stand.
    pub fn conflict(message: impl Display) -> Refusal {
        Refusal::new(StatusCode::CONFLICT, message)
    }

    /// The node is at fault, for now.
    pub fn unavailable(message: impl Display) -> Refusal {
        Refusal::new(StatusCode::SERVICE_UNAVAILABLE, message)
    }
}

impl From<penstock_engine::Error> for Refusal {
    fn from(error: penstock_engine::Error) -> Refusal {
        if error.is_data() { Refusal::conflict(error) } else { Refusal::unavailable(error) }
    }
}

impl Refusal {
    /// Whether a start lacks a flag.
    pub fn is_usage(&self) -> bool {
        self.status == StatusCode::PRECONDITION_REQUIRED
    }
}

impl From<penstock_access::Error> for Refusal {
    fn from(error: penstock_access::Error) -> Refusal {
        Refusal::new(error.status(), error)
    }
}

impl Display for Refusal {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.message)
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let challenge = (self.status == StatusCode::UNAUTHORIZED).then_some([(WWW_AUTHENTICATE, "Bearer")]);
        (self.status, challenge, self.message).into_response()
    }
}
