//! Why a request failed, and how a FlowFile tells of it.

use penstock_api::{Attribute, Context, Error, FlowFile, Result};
use penstock_web::Reply;
use serde::Deserialize;

pub type Outcome<T> = Result<T, Failure>;

pub enum Failure {
    Refused(u16, Refusal),
    Other(Error),
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub struct Refusal {
    code: String,
    message: String,
    request_id: String,
}

impl<E> From<E> for Failure
where
    Error: From<E>,
{
    fn from(error: E) -> Failure {
        Failure::Other(error.into())
    }
}

impl Failure {
    pub fn refusal(reply: &Reply, body: &[u8]) -> Failure {
        let mut refusal: Refusal = quick_xml::de::from_reader(body.trim_ascii_start()).unwrap_or_default();
        if let Some(region) = reply.header("x-amz-bucket-region").filter(|_| reply.status == 301) {
            refusal.message = format!("the bucket is in {region}; set `Region` to that");
        }
        Failure::Refused(reply.status, refusal)
    }

    /// Whether the server will not do such a thing, for this caller or at all.
    pub fn is_forbidden(&self) -> bool {
        matches!(self, Failure::Refused(400 | 403 | 405 | 501, _))
    }

    pub fn into_error(self) -> Error {
        match self {
            Failure::Refused(status, Refusal { code, message, .. }) => {
                Error::data(format_args!("the server answered {status} {code}: {message}"))
            }
            Failure::Other(error) => error,
        }
    }

    /// Readies a FlowFile for the failure relationship, unless it should stay queued.
    pub fn mark(self, file: &mut FlowFile, keys: [Attribute; 5], cx: &Context) -> Result<()> {
        let [exception, message, status_code, code, details] = keys;
        file.undo();
        match &self {
            Failure::Other(error) if !error.is_data() => return Err(self.into_error()),
            Failure::Other(error) => {
                file.remove(status_code).remove(code).remove(details);
                file.set(exception, "SdkClientException").set(message, error.to_string())
            }
            Failure::Refused(status, refusal) => {
                file.set(exception, "S3Exception").set(message, &refusal.message).set(code, &refusal.code);
                file.set_number(status_code, *status).set(details, format!("{{RequestId={}}}", refusal.request_id))
            }
        };
        cx.error(format_args!("FlowFile {}: {}", file.penalize().uuid(), self.into_error()));
        Ok(())
    }
}
