//! Why a request is turned away.

use super::body::Outbound;
use hyper::header::{CONTENT_TYPE, HeaderValue, RETRY_AFTER, X_CONTENT_TYPE_OPTIONS};
use hyper::{Response, StatusCode};
use std::fmt::Display;

#[derive(Debug)]
pub struct Refusal {
    pub status: StatusCode,
    pub reason: Box<str>,
}

impl Refusal {
    pub fn new(status: StatusCode, reason: impl Display) -> Refusal {
        Refusal { status, reason: reason.to_string().into() }
    }

    pub fn bad(reason: impl Display) -> Refusal {
        Refusal::new(StatusCode::BAD_REQUEST, reason)
    }

    pub fn too_large(reason: impl Display) -> Refusal {
        Refusal::new(StatusCode::PAYLOAD_TOO_LARGE, reason)
    }

    pub fn unavailable(reason: impl Display) -> Refusal {
        Refusal::new(StatusCode::SERVICE_UNAVAILABLE, reason)
    }

    pub fn into_response(self) -> Response<Outbound> {
        let mut response = Response::new(Outbound::from(format!("{}\n", self.reason)));
        *response.status_mut() = self.status;
        let headers = response.headers_mut();
        headers.insert(CONTENT_TYPE, HeaderValue::from_static("text/plain; charset=utf-8"));
        headers.insert(X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
        if self.status == StatusCode::SERVICE_UNAVAILABLE {
            headers.insert(RETRY_AFTER, HeaderValue::from_static("1"));
        }
        response
    }
}
