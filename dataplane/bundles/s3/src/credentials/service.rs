use super::{Credentials, Source};
use penstock_api::{Component, ControllerService, Fault, Interfaces, Secret};
use std::path::PathBuf;
use std::sync::Arc;

const NO_ROLE: &str = "no role is assumed";

/// The keys with which the S3 components sign their requests. MiNiFi C++ calls it `AWSCredentialsService`.
///
/// Set one source. With none, it is as with `Use Default Credentials`. Files are read again every five seconds, so
/// another program can renew the keys. The instance metadata service is never asked.
#[derive(Component)]
#[component(
    name = "AWSCredentialsProviderControllerService",
    nifi = "org.apache.nifi.processors.aws.credentials.provider.service.AWSCredentialsProviderControllerService",
    was = "org.apache.nifi.minifi.aws.controllers.AWSCredentialsService",
    restricted = ReadFiles
)]
#[unsupported("Assume Role ARN", because = "STS is not called; have another program keep the role's keys in a profile")]
#[unsupported("OAuth2 Access Token Provider", because = NO_ROLE)]
#[tuning("Assume Role Session Name", because = NO_ROLE)]
#[tuning("Assume Role Session Time", was = "Session Time", unless = "3600", because = NO_ROLE)]
#[tuning("Assume Role External ID", was = "assume-role-external-id", because = NO_ROLE)]
#[tuning("Assume Role SSL Context Service", was = "assume-role-ssl-context-service", because = NO_ROLE)]
#[tuning(
    "Assume Role Proxy Configuration Service",
    was = ["assume-role-proxy-configuration-service", "assume-role-proxy-host", "assume-role-proxy-port"],
    because = NO_ROLE
)]
#[tuning("Assume Role STS Region", was = "assume-role-sts-region", unless = "us-west-2", because = NO_ROLE)]
#[tuning("Assume Role STS Endpoint Override", was = "assume-role-sts-endpoint", because = NO_ROLE)]
#[tuning("Assume Role STS Signer Override", was = "assume-role-sts-signer-override", unless = "Default Signature")]
#[unsupported("Custom Signer Class Name", was = "custom-signer-class-name", because = "no Java is run")]
#[unsupported("Custom Signer Module Location", was = "custom-signer-module-location", because = "no JAR is loaded")]
pub struct AwsCredentialsProviderControllerService {
    /// Whether to use `AWS_ACCESS_KEY_ID`, `AWS_SECRET_ACCESS_KEY` and `AWS_SESSION_TOKEN` from the environment, or
    /// else the profile that `AWS_PROFILE` names, or else `default`.
    #[property("Use Default Credentials", was = "default-credentials", default = "false")]
    uses_default: bool,
    /// The access key's id.
    #[property("Access Key ID", was = "Access Key", expression = Environment)]
    access_key: Option<Secret>,
    /// Its secret.
    #[property("Secret Access Key", was = "Secret Key", expression = Environment)]
    secret_key: Option<Secret>,
    /// A file with the lines `accessKey=` and `secretKey=`.
    #[property("Credentials File")]
    file: Option<PathBuf>,
    /// A profile in `~/.aws/credentials` or `~/.aws/config`, or in the files that `AWS_SHARED_CREDENTIALS_FILE` and
    /// `AWS_CONFIG_FILE` name.
    #[property("Profile Name", was = "profile-name", expression = Environment)]
    profile: Option<String>,
    /// Whether to send requests unsigned.
    #[property("Use Anonymous Credentials", was = "anonymous-credentials", default = "false")]
    is_anonymous: bool,
}

impl ControllerService for AwsCredentialsProviderControllerService {
    fn provide(self, _: &str, interfaces: &mut Interfaces) -> Result<(), Fault> {
        let mut sources = Source::given(&self.access_key, &self.secret_key, &self.file)?;
        sources.extend(self.profile.filter(|name| !name.is_empty()).map(Source::Profile));
        sources.extend(self.is_anonymous.then_some(Source::Anonymous));
        sources.extend(self.uses_default.then_some(Source::Default));
        if sources.len() > 1 {
            return Err(Fault::invalid("it has more than one source of credentials; keep one"));
        }
        interfaces.add(Arc::new(Credentials::new(sources.pop().unwrap_or(Source::Default))?));
        Ok(())
    }
}
