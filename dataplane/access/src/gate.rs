//! Finding out who is asking, and NiFi's routes for logging in and out.

use crate::authorizer::check_identity;
use crate::certificate::Certificate;
use crate::oidc::Provider;
use crate::sessions::Sessions;
use crate::throttle::Throttle;
use crate::{ADMIN, Error, Limits, OidcConfig, Passwords, Result, TlsConfig, User};
use crate::{browser, lock, off_thread, secret};
use axum::http::header::{AUTHORIZATION, LOCATION};
use axum::http::request::Parts;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{AppendHeaders, IntoResponse, Response};
use serde_json::{Value, json};
use std::net::IpAddr;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

pub struct Config {
    /// See [`directory`](crate::directory).
    pub directory: PathBuf,
    pub tls: TlsConfig,
    pub oidc: Option<OidcConfig>,
    /// How long a login lasts.
    pub session: Duration,
    pub limits: Limits,
}

pub struct Gate {
    pub(crate) certificate: Certificate,
    pub(crate) limits: Limits,
    passwords: Passwords,
    /// Argon2 runs for one login at a time, which bounds its memory and leaves the CPUs to the shards.
    hashing: Arc<tokio::sync::Mutex<()>>,
    throttle: Mutex<Throttle>,
    sessions: Arc<Sessions>,
    session: Duration,
    provider: Option<Provider>,
}

/// Who sent a request.
#[derive(Clone)]
pub struct Visitor {
    /// `None` is a stranger.
    pub user: Option<User>,
    pub address: IpAddr,
    /// The token of a login here, which a logout ends.
    session: Option<String>,
}

impl Config {
    pub fn new(directory: PathBuf) -> Config {
        let session = Duration::from_secs(8 * 3600);
        Config { directory, tls: TlsConfig::default(), oidc: None, session, limits: Limits::default() }
    }
}

impl Visitor {
    pub fn can_log_out(&self) -> bool {
        self.session.is_some()
    }
}

impl Gate {
    /// It checks the settings, and neither writes nor calls the provider.
    pub fn open(config: Config) -> Result<Arc<Gate>> {
        Ok(Arc::new(Gate {
            certificate: Certificate::open(config.tls, &config.directory)?,
            limits: config.limits,
            passwords: Passwords::in_directory(&config.directory),
            hashing: Arc::default(),
            throttle: Mutex::default(),
            sessions: Sessions::open(&config.directory),
            session: config.session,
            provider: config.oidc.map(Provider::new).transpose()?,
        }))
    }

    /// `GET /authentication/configuration`.
    pub fn configuration(&self, headers: &HeaderMap) -> Result<Value> {
        let (origin, is_external) = (browser::origin(headers)?, self.provider.is_some());
        let (login, logout) = match is_external {
            true => ("/nifi-api/oauth2/authorization/consumer", "/nifi-api/access/oidc/logout"),
            false => ("/nifi/#/login", "/nifi-api/access/logout/complete"),
        };
        Ok(json!({ "authenticationConfiguration": {
            "externalLoginRequired": is_external,
            "loginSupported": true,
            "loginUri": format!("{origin}{login}"),
            "logoutUri": format!("{origin}{logout}"),
        }}))
    }

    /// `POST /access/token`, whose body is a form.
    pub async fn log_in(self: &Arc<Self>, visitor: &Visitor, form: &[u8]) -> Result<Response> {
        let (Some(identity), Some(password)) = (field(form, "username"), field(form, "password")) else {
            return Err(Error::Invalid("Send a form with the fields `username` and `password`.".into()));
        };
        let (gate, address, user) = (self.clone(), visitor.address, User::named(&identity));
        lock(&self.throttle).check(address, &identity, Instant::now())?;
        let turn = self.hashing.clone().lock_owned().await;
        let verify = move || {
            // Guesses that were sent together have all passed the first check.
            lock(&gate.throttle).check(address, &identity, Instant::now())?;
            let edition = gate.passwords.verify(&identity, &password)?;
            if edition.is_none() {
                lock(&gate.throttle).fail(address, &identity, Instant::now());
                // A name that is unknown may be a password in the wrong field.
                let user = gate.passwords.edition(&identity)?.map(|_| identity);
                tracing::warn!(user, %address, "a login failed");
            }
            drop(turn);
            edition.ok_or_else(|| Error::Invalid("The username or the password is not valid.".into()))
        };
        let edition = off_thread(verify).await?;
        tracing::info!(user = user.identity, %address, "logged in by password");
        let token = self.sessions.begin(user, Some(edition), self.session).await;
        Ok((StatusCode::CREATED, AppendHeaders(browser::begin_session(&token, self.session)), token).into_response())
    }

    /// `DELETE /access/logout`.
    pub async fn log_out(&self, visitor: &Visitor) -> Result<Response> {
        if let Some(token) = &visitor.session {
            self.sessions.end(token).await?;
        }
        Ok((AppendHeaders(browser::end_session()), ()).into_response())
    }

    /// `GET /access/logout/complete`.
    pub fn after_logout(&self) -> Response {
        redirect(LOGGED_OUT.into(), [])
    }

    /// `GET /oauth2/authorization/consumer`. Only the browser keeps anything, so strangers cannot fill memory with it.
    pub async fn begin_oidc(&self, headers: &HeaderMap) -> Result<Response> {
        let seed = secret::encode(secret::random::<32>());
        let address = self.provider()?.login_address(&seed, &callback(headers)?).await?;
        Ok(redirect(address, [browser::OIDC_REQUEST.set(&seed, Duration::from_secs(600))]))
    }

    /// `GET /access/oidc/callback`.
    pub async fn finish_oidc(&self, visitor: &Visitor, headers: &HeaderMap, query: &str) -> Result<Response> {
        let seed = browser::OIDC_REQUEST.get(headers).unwrap_or_default();
        let user = self.outsider(self.provider()?.finish_login(seed, &callback(headers)?, query).await?)?;
        tracing::info!(user = user.identity, address = %visitor.address, "logged in by OpenID Connect");
        let token = self.sessions.begin(user, None, self.session).await;
        let [bearer, request_token] = browser::begin_session(&token, self.session);
        Ok(redirect("/nifi/".into(), [bearer, request_token, browser::OIDC_REQUEST.clear()]))
    }

    /// `GET /access/oidc/logout`, which comes after [`Self::log_out`] and ends the session at the provider.
    pub async fn leave_oidc(&self, headers: &HeaderMap) -> Result<Response> {
        let back = browser::origin(headers)? + LOGGED_OUT;
        Ok(redirect(self.provider()?.logout_address(&back).await?.unwrap_or(back), []))
    }

    /// The header `Authorization` decides alone if it is there. Otherwise the cookie does, and then the certificate.
    pub(crate) async fn identify(&self, head: &Parts, address: IpAddr, subject: Option<&str>) -> Result<Visitor> {
        let visitor = |user, session: Option<&str>| Visitor { user, address, session: session.map(String::from) };
        if let Some(given) = head.headers.get(AUTHORIZATION) {
            let (scheme, token) = given.to_str().ok().and_then(|it| it.split_once(' ')).unwrap_or_default();
            let token = if scheme.eq_ignore_ascii_case("bearer") { token.trim() } else { "" };
            return Ok(match self.resume(token)? {
                Some(user) => visitor(Some(user), Some(token)),
                None => visitor(self.vouched_for(token).await?, None),
            });
        }
        if !head.method.is_safe() {
            browser::check_same_origin(&head.headers)?;
        }
        // A login does not act on the old session, and its form cannot know that session's request token.
        if let Some(token) = browser::BEARER.get(&head.headers).filter(|_| head.uri.path() != LOGIN)
            && let Some(user) = self.resume(token)?
        {
            if !head.method.is_safe() {
                browser::check_request_token(&head.headers, token)?;
            }
            return Ok(visitor(Some(user), Some(token)));
        }
        Ok(visitor(subject.filter(|subject| check_identity(subject).is_ok()).map(User::named), None))
    }

    fn resume(&self, token: &str) -> Result<Option<User>> {
        let Some(session) = self.sessions.find(token) else { return Ok(None) };
        let stands = match session.password {
            Some(edition) => self.passwords.edition(&session.user.identity)? == Some(edition),
            None => self.provider.is_some() && self.outsider(session.user.clone()).is_ok(),
        };
        Ok(stands.then_some(session.user))
    }

    /// The user of a token from the provider.
    async fn vouched_for(&self, token: &str) -> Result<Option<User>> {
        let Some(provider) = &self.provider else { return Ok(None) };
        match provider.bearer(token).await.and_then(|user| self.outsider(user)) {
            Err(Error::Unauthenticated(why)) => {
                tracing::debug!("a bearer token was refused: {why}");
                Ok(None)
            }
            other => other.map(Some),
        }
    }

    /// Some providers let people choose their names, so none may take that of a password's or a certificate's user.
    fn outsider(&self, user: User) -> Result<User> {
        let name = &user.identity;
        let is_subject = name.trim_end_matches('=').contains('=');
        if name == ADMIN || is_subject || check_identity(name).is_err() || self.passwords.edition(name)?.is_some() {
            return Err(Error::Unauthenticated(format!("The provider's name {name:?} is not open to its users here.")));
        }
        Ok(user)
    }

    fn provider(&self) -> Result<&Provider> {
        let absent = || Error::Conflict("OpenID Connect is not set up on this node; see --oidc-issuer.".into());
        self.provider.as_ref().ok_or_else(absent)
    }
}

/// A field of a form or a query, unless it is empty.
pub(crate) fn field(form: &[u8], name: &str) -> Option<String> {
    form_urlencoded::parse(form).find(|(key, value)| key == name && !value.is_empty()).map(|(_, value)| value.into())
}

const LOGIN: &str = "/nifi-api/access/token";
const LOGGED_OUT: &str = "/nifi/#/logout-complete";

/// The provider sends a browser back only to the addresses that it has on record, so a false `Host` gains nothing.
fn callback(headers: &HeaderMap) -> Result<String> {
    Ok(browser::origin(headers)? + "/nifi-api/access/oidc/callback")
}

fn redirect<const N: usize>(to: String, cookies: [(axum::http::HeaderName, String); N]) -> Response {
    (StatusCode::FOUND, [(LOCATION, to)], AppendHeaders(cookies)).into_response()
}
