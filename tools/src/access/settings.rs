//! Who may use the API, and how they prove it.

use crate::settings::Spelled;
use crate::{Failure, Outcome};
use penstock_access::tenants::Tenants;
use penstock_access::{CertificateFiles, Config, OidcConfig, TlsConfig};
use serde::Deserialize;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

#[derive(clap::Args, Clone, Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub struct AccessSettings {
    /// The API's certificate, as PEM. It is read again when it changes [default: one is made in DATA/access]
    #[arg(long, env = "PENSTOCK_API_CERT", value_name = "FILE")]
    api_cert: Option<PathBuf>,
    /// Its key [default: NAME.key beside NAME.pem]
    #[arg(long, env = "PENSTOCK_API_KEY", value_name = "FILE")]
    api_key: Option<PathBuf>,
    /// A further name or address for the certificate that is made
    #[arg(long, env = "PENSTOCK_API_HOST", value_name = "HOST", value_delimiter = ',')]
    api_host: Vec<String>,
    /// The CAs whose client certificates identify users
    #[arg(long, env = "PENSTOCK_API_CLIENT_CA", value_name = "FILE")]
    api_client_ca: Option<PathBuf>,
    /// An identity that has every right, beside `admin`; repeat it for more
    #[arg(long, env = "PENSTOCK_API_ADMIN", value_name = "IDENTITY")]
    api_admin: Vec<String>,
    /// How long a login lasts [default: 8 hours]
    #[arg(long, env = "PENSTOCK_API_SESSION", value_name = "TIME")]
    api_session: Option<Spelled<Duration>>,
    /// An OpenID Connect provider, by its issuer or the address of its discovery document
    #[arg(long, env = "PENSTOCK_OIDC_ISSUER", value_name = "URL")]
    oidc_issuer: Option<String>,
    /// This node's client id there
    #[arg(long, env = "PENSTOCK_OIDC_CLIENT", value_name = "ID")]
    oidc_client: Option<String>,
    /// A file that holds the client's secret. No variable can hold it, since flows can read those
    #[arg(long, env = "PENSTOCK_OIDC_SECRET_FILE", value_name = "FILE")]
    oidc_secret_file: Option<PathBuf>,
    /// What to ask for beside `openid` [default: email,profile]
    #[arg(long, env = "PENSTOCK_OIDC_SCOPE", value_name = "SCOPE", value_delimiter = ',')]
    oidc_scope: Vec<String>,
    /// The claim that names a user [default: email]
    #[arg(long, env = "PENSTOCK_OIDC_IDENTITY_CLAIM", value_name = "CLAIM")]
    oidc_identity_claim: Option<String>,
    /// The claim that lists a user's groups [default: groups]
    #[arg(long, env = "PENSTOCK_OIDC_GROUPS_CLAIM", value_name = "CLAIM")]
    oidc_groups_claim: Option<String>,
    /// What the provider's bearer tokens may be for, beside the client id
    #[arg(long, env = "PENSTOCK_OIDC_AUDIENCE", value_name = "AUDIENCE", value_delimiter = ',')]
    oidc_audience: Vec<String>,
    /// The CAs to trust for the provider [default: the system's]
    #[arg(long, env = "PENSTOCK_OIDC_CA", value_name = "FILE")]
    oidc_ca: Option<PathBuf>,
}

impl AccessSettings {
    /// Fills in what the flags left out.
    pub fn or(self, file: AccessSettings) -> AccessSettings {
        let list = |flags: Vec<String>, file| if flags.is_empty() { file } else { flags };
        AccessSettings {
            api_cert: self.api_cert.or(file.api_cert),
            api_key: self.api_key.or(file.api_key),
            api_host: list(self.api_host, file.api_host),
            api_client_ca: self.api_client_ca.or(file.api_client_ca),
            api_admin: list(self.api_admin, file.api_admin),
            api_session: self.api_session.or(file.api_session),
            oidc_issuer: self.oidc_issuer.or(file.oidc_issuer),
            oidc_client: self.oidc_client.or(file.oidc_client),
            oidc_secret_file: self.oidc_secret_file.or(file.oidc_secret_file),
            oidc_scope: list(self.oidc_scope, file.oidc_scope),
            oidc_identity_claim: self.oidc_identity_claim.or(file.oidc_identity_claim),
            oidc_groups_claim: self.oidc_groups_claim.or(file.oidc_groups_claim),
            oidc_audience: list(self.oidc_audience, file.oidc_audience),
            oidc_ca: self.oidc_ca.or(file.oidc_ca),
        }
    }

    pub fn tenants(&self, data: &Path) -> Outcome<Arc<Tenants>> {
        let opened = Tenants::open(&penstock_access::directory(data), &self.api_admin);
        opened.map_err(|error| Failure::usage(format_args!("--api-admin: {error}")))
    }

    pub fn config(&self, data: &Path, address: SocketAddr) -> Outcome<Config> {
        let usual = Config::new(penstock_access::directory(data));
        let session = self.api_session.map_or(usual.session, |time| time.0);
        Ok(Config { tls: self.tls(address)?, oidc: self.oidc()?, session, ..usual })
    }

    fn tls(&self, address: SocketAddr) -> Outcome<TlsConfig> {
        let own = match (self.api_cert.clone(), self.api_key.clone()) {
            (None, None) => None,
            (None, Some(_)) => return Err(Failure::usage("--api-key needs --api-cert")),
            (Some(certificate), key) => {
                Some(CertificateFiles { key: key.unwrap_or_else(|| certificate.with_extension("key")), certificate })
            }
        };
        let ip = Some(address.ip());
        let machine = rustix::system::uname().nodename().to_string_lossy().into_owned();
        let is_name = machine.split('.').all(|label| label.starts_with(|c: char| c.is_ascii_alphanumeric()));
        let machine = ip.filter(|ip| !ip.is_loopback() && is_name).map(|_| machine);
        let hosts = ip.filter(|ip| !ip.is_unspecified()).map(|ip| ip.to_string()).into_iter().chain(machine);
        Ok(TlsConfig {
            own,
            hosts: hosts.chain(self.api_host.clone()).collect(),
            client_ca: self.api_client_ca.clone(),
        })
    }

    fn oidc(&self) -> Outcome<Option<OidcConfig>> {
        let (issuer, client_id) = match (self.oidc_issuer.clone(), self.oidc_client.clone()) {
            (Some(issuer), Some(client)) => (issuer, client),
            (None, None) => return Ok(None),
            _ => return Err(Failure::usage("--oidc-issuer and --oidc-client need each other")),
        };
        let client_secret = match &self.oidc_secret_file {
            None => None,
            Some(path) => std::fs::read_to_string(path)
                .map(|secret| Some(secret.trim_start_matches('\u{feff}').trim().into()))
                .map_err(|error| Failure::usage(format_args!("cannot read {}: {error}", path.display())))?,
        };
        Ok(Some(OidcConfig {
            issuer,
            client_id,
            client_secret,
            scopes: if self.oidc_scope.is_empty() {
                vec!["email".into(), "profile".into()]
            } else {
                self.oidc_scope.clone()
            },
            identity_claim: self.oidc_identity_claim.clone().unwrap_or("email".into()),
            groups_claim: self.oidc_groups_claim.clone().unwrap_or("groups".into()),
            audiences: self.oidc_audience.clone(),
            ca: self.oidc_ca.clone(),
        }))
    }
}
