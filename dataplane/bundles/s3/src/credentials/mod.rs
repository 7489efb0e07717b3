//! Where the keys that sign requests come from.

mod files;
mod service;

pub use service::AwsCredentialsProviderControllerService;

use aws_credential_types::Credentials as Keys;
use penstock_api::{Context, Error, Fault, Result, Secret};
use std::path::PathBuf;
use std::sync::Mutex;
use std::time::Duration;

pub struct Credentials {
    source: Source,
    /// With the time at which they were read.
    recent: Mutex<Option<(Duration, Option<Keys>)>>,
}

#[derive(Clone)]
pub enum Source {
    Anonymous,
    Given(Keys),
    File(PathBuf),
    Profile(String),
    /// The environment, and then a profile.
    Default,
}

impl Credentials {
    pub fn new(source: Source) -> Result<Credentials, Fault> {
        if let Source::File(_) = source {
            source.read().map_err(Fault::environment)?;
        }
        Ok(Credentials { source, recent: Mutex::default() })
    }

    /// `None` is anonymous. Files are read again and again, so that another program can renew the keys in them.
    pub async fn keys(&self, cx: &Context) -> Result<Option<Keys>> {
        const FRESH: Duration = Duration::from_secs(5);
        let recent = self.recent.lock().expect("nothing panics under it").clone();
        if let Some((_, keys)) = recent.filter(|(read_at, _)| cx.now() < *read_at + FRESH) {
            return Ok(keys);
        }
        let source = self.source.clone();
        let keys = cx.blocking(move || source.read()).await.map_err(Error::data)?;
        *self.recent.lock().expect("nothing panics under it") = Some((cx.now(), keys.clone()));
        Ok(keys)
    }
}

impl Source {
    /// Those that the properties give, with keys before a file.
    pub fn given(id: &Option<Secret>, secret: &Option<Secret>, file: &Option<PathBuf>) -> Result<Vec<Source>, Fault> {
        let [id, secret] = [id, secret].map(|it| it.as_ref().map(|it| it.expose().trim()).filter(|it| !it.is_empty()));
        let keys = match (id, secret) {
            (Some(id), Some(secret)) => Some(Source::Given(keys(id, secret, None))),
            (None, None) => None,
            _ => return Err(Fault::environment("supply both the access key and its secret, or neither")),
        };
        Ok(keys.into_iter().chain(file.clone().map(Source::File)).collect())
    }

    fn read(&self) -> Result<Option<Keys>, String> {
        match self {
            Source::Anonymous => Ok(None),
            Source::Given(keys) => Ok(Some(keys.clone())),
            Source::File(path) => files::properties(path).map(Some),
            Source::Profile(name) => files::profile(name).map(Some),
            Source::Default => match (variable("AWS_ACCESS_KEY_ID"), variable("AWS_SECRET_ACCESS_KEY")) {
                (Some(id), Some(secret)) => Ok(Some(keys(&id, &secret, variable("AWS_SESSION_TOKEN").as_deref()))),
                _ => files::profile(&variable("AWS_PROFILE").unwrap_or("default".into())).map(Some).map_err(|cause| {
                    format!(
                        "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY are not set, and {cause}; the instance metadata \
                         service, container credentials and web identities are never asked"
                    )
                }),
            },
        }
    }
}

fn keys(id: &str, secret: &str, token: Option<&str>) -> Keys {
    Keys::new(id, secret, token.map(str::to_owned), None, "penstock")
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}
