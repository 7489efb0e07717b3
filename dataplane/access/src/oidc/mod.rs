//! OpenID Connect: the authorization code flow with PKCE, and the provider's own bearer tokens.

mod http;
mod jwt;

use crate::gate::field;
use crate::{Error, Result, User, lock, now_seconds, secret};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use jwt::{Claims, Key, Token};
use serde::Deserialize;
use serde_json::Value;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};
use url::Url;

#[derive(Clone)]
pub struct OidcConfig {
    /// The issuer, or the address of its discovery document.
    pub issuer: String,
    pub client_id: String,
    pub client_secret: Option<String>,
    /// Beside `openid`.
    pub scopes: Vec<String>,
    /// The claim that names a user. Where it is missing, `sub` does.
    pub identity_claim: String,
    pub groups_claim: String,
    /// What a bearer token may be for, beside the client id.
    pub audiences: Vec<String>,
    /// The CAs to trust for the provider, in place of the system's.
    pub ca: Option<PathBuf>,
}

pub(crate) struct Provider {
    config: OidcConfig,
    issuer: String,
    client: http::Client,
    known: Mutex<Option<Arc<Known>>>,
    /// When the provider was last asked, and why that failed. It is held while asking.
    asked: tokio::sync::Mutex<Option<(Instant, Option<String>)>>,
}

impl Provider {
    pub fn new(config: OidcConfig) -> Result<Provider> {
        let issuer = config.issuer.trim_end_matches(DISCOVERY).trim_end_matches('/').to_owned();
        http::address(&issuer).map_err(|why| Error::Setup(format!("the OpenID Connect issuer {why}")))?;
        let client = http::Client::new(config.ca.as_deref())?;
        Ok(Provider { config, issuer, client, known: Mutex::default(), asked: Default::default() })
    }

    /// `seed` is a secret of the browser's, from which the state, the nonce and the PKCE verifier all follow.
    pub async fn login_address(&self, seed: &str, callback: &str) -> Result<String> {
        let scopes = self.config.scopes.iter().filter(|scope| *scope != "openid");
        let query = [
            ("response_type", "code"),
            ("client_id", &self.config.client_id),
            ("redirect_uri", callback),
            ("scope", &scopes.fold("openid".to_owned(), |all, scope| all + " " + scope)),
            ("state", &secret::derive(seed, "state")),
            ("nonce", &secret::derive(seed, "nonce")),
            ("code_challenge", &secret::digest(&secret::derive(seed, "verifier"))),
            ("code_challenge_method", "S256"),
        ];
        with_query(&self.know(|_| true).await?.endpoints.authorization_endpoint, &query)
    }

    pub async fn finish_login(&self, seed: &str, callback: &str, query: &str) -> Result<User> {
        let given = |name| field(query.as_bytes(), name);
        if seed.is_empty() || !secret::same(&given("state").unwrap_or_default(), &secret::derive(seed, "state")) {
            return Err(refuse("This login was not begun in this browser, or it took too long. Begin again."));
        }
        let Some(code) = given("code") else {
            return Err(refuse(format!("The provider refused the login: {:?}.", given("error").unwrap_or_default())));
        };
        let known = self.know(|_| true).await?;
        let tokens = self.redeem(&known.endpoints, &code, callback, &secret::derive(seed, "verifier")).await?;
        let id_token = tokens["id_token"].as_str().ok_or_else(|| Error::Provider("it gave no ID token".into()))?;
        let client = &self.config.client_id;
        let mut claims = self.verify(id_token, &[client]).await?;
        if claims.text("nonce") != Some(&secret::derive(seed, "nonce"))
            || claims.text("azp").is_some_and(|it| it != client)
        {
            return Err(refuse("The ID token is for another login."));
        }
        // A provider may keep all but `sub` out of the ID token.
        let lacks = |claim: &String| claims.get(claim).is_none();
        if (lacks(&self.config.identity_claim) || lacks(&self.config.groups_claim))
            && let (Some(endpoint), Some(token)) = (&known.endpoints.userinfo_endpoint, tokens["access_token"].as_str())
        {
            claims.add(self.client.get(endpoint, Some(format!("Bearer {token}"))).await?)?;
        }
        self.user(&claims)
    }

    pub async fn logout_address(&self, back: &str) -> Result<Option<String>> {
        let query = [("client_id", &*self.config.client_id), ("post_logout_redirect_uri", back)];
        self.know(|_| true).await?.endpoints.end_session_endpoint.as_ref().map(|it| with_query(it, &query)).transpose()
    }

    pub async fn bearer(&self, token: &str) -> Result<User> {
        let audiences: Vec<_> = self.config.audiences.iter().chain([&self.config.client_id]).collect();
        self.user(&self.verify(token, &audiences).await?)
    }

    async fn redeem(&self, endpoints: &Endpoints, code: &str, callback: &str, verifier: &str) -> Result<Value> {
        let OidcConfig { client_id, client_secret, .. } = &self.config;
        let mut form = vec![
            ("grant_type", "authorization_code"),
            ("code", code),
            ("redirect_uri", callback),
            ("code_verifier", verifier),
        ];
        let methods = endpoints.token_endpoint_auth_methods_supported.as_ref();
        let takes_basic = methods.is_none_or(|methods| methods.iter().any(|it| it == "client_secret_basic"));
        let basic = client_secret.as_ref().filter(|_| takes_basic).map(|secret| {
            let pair = [client_id, secret].map(|it| form_urlencoded::byte_serialize(it.as_bytes()).collect::<String>());
            format!("Basic {}", BASE64_STANDARD.encode(pair.join(":")))
        });
        if basic.is_none() {
            form.push(("client_id", client_id));
            form.extend(client_secret.as_deref().map(|secret| ("client_secret", secret)));
        }
        self.client.post(&endpoints.token_endpoint, basic, &form).await
    }

    async fn verify(&self, token: &str, audiences: &[&String]) -> Result<Claims> {
        let token = Token::parse(token).ok_or_else(|| refuse("The token is not a signed JWT."))?;
        // A token that is plainly no good causes no call to the provider.
        token.check(&self.issuer, audiences, now_seconds())?;
        let known = self.know(|known| token.is_signed_by(&known.keys)).await?;
        token.claims(&known.keys)
    }

    fn user(&self, claims: &Claims) -> Result<User> {
        let named = claims.text(&self.config.identity_claim);
        let is_unverified = claims.get("email_verified").is_some_and(|it| *it == false || *it == "false");
        if named.is_some() && self.config.identity_claim == "email" && is_unverified {
            return Err(refuse("The provider has not verified this email address."));
        }
        let identity = named.or(claims.text("sub")).ok_or_else(|| refuse("The token names no one."))?;
        Ok(User {
            identity: identity.into(),
            groups: claims.texts(&self.config.groups_claim).map(Into::into).collect(),
        })
    }

    /// Asks the provider again if what is known is old or does not do, as after it has changed its keys. Forged tokens
    /// cannot make that happen often, and while the provider is down its last keys serve.
    async fn know(&self, will_do: impl Fn(&Known) -> bool) -> Result<Arc<Known>> {
        let known = || lock(&self.known).clone();
        if let Some(known) = known().filter(|known| known.at.elapsed() < KEEP && will_do(known)) {
            return Ok(known);
        }
        let mut asked = self.asked.lock().await;
        if asked.as_ref().is_none_or(|(at, _)| at.elapsed() > LEAST_BETWEEN_CALLS) {
            // A client that hangs up ends this task, and that must count as a call too.
            *asked = Some((Instant::now(), None));
            let failure = self.discover().await.map(|fresh| *lock(&self.known) = Some(Arc::new(fresh))).err();
            failure.iter().for_each(|error| tracing::warn!("{error}"));
            *asked = Some((Instant::now(), failure.map(|error| error.to_string())));
        }
        let failure = asked.as_ref().and_then(|(_, failure)| failure.as_deref());
        known().ok_or_else(|| Error::Provider(format!("its keys are not known yet. {}", failure.unwrap_or_default())))
    }

    async fn discover(&self) -> Result<Known> {
        let document = self.client.get(&format!("{}{DISCOVERY}", self.issuer), None).await?;
        let endpoints = Endpoints::deserialize(document)
            .map_err(|error| Error::Provider(format!("its discovery document is not valid: {error}")))?;
        if endpoints.issuer.trim_end_matches('/') != self.issuer {
            return Err(Error::Provider(format!("it calls itself {:?}; give that as the issuer", endpoints.issuer)));
        }
        let keys = Key::set(&self.client.get(&endpoints.jwks_uri, None).await?);
        Ok(Known { endpoints, keys, at: Instant::now() })
    }
}

const DISCOVERY: &str = "/.well-known/openid-configuration";
const KEEP: Duration = Duration::from_secs(600);
const LEAST_BETWEEN_CALLS: Duration = Duration::from_secs(5);

struct Known {
    endpoints: Endpoints,
    keys: Vec<Key>,
    at: Instant,
}

#[derive(Deserialize)]
struct Endpoints {
    issuer: String,
    authorization_endpoint: String,
    token_endpoint: String,
    jwks_uri: String,
    userinfo_endpoint: Option<String>,
    end_session_endpoint: Option<String>,
    token_endpoint_auth_methods_supported: Option<Vec<String>>,
}

fn with_query(endpoint: &str, query: &[(&str, &str)]) -> Result<String> {
    let mut address: Url = http::address(endpoint).map_err(Error::Provider)?;
    address.query_pairs_mut().extend_pairs(query);
    Ok(address.into())
}

fn refuse(why: impl Into<String>) -> Error {
    Error::Unauthenticated(why.into())
}
