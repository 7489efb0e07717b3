//! The tokens that logins give. They outlive a restart, and so does a logout.

use crate::{Error, Result, User, document, lock, now_seconds, off_thread, secret};
use serde::{Deserialize, Serialize};
use serde_json::json;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Duration;

pub struct Sessions {
    path: PathBuf,
    /// The oldest comes first.
    open: Mutex<Vec<Session>>,
    saving: Mutex<()>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Session {
    pub user: User,
    /// The edition of the password that opened it, or `None` if a provider did.
    pub password: Option<String>,
    digest: String,
    expires_at: u64,
}

impl Sessions {
    pub fn open(directory: &Path) -> Arc<Sessions> {
        let path = directory.join("sessions");
        let open = document::load(&path).unwrap_or_else(|error| {
            tracing::warn!("everyone must log in again: {error}");
            vec![]
        });
        Arc::new(Sessions { path, open: Mutex::new(open), saving: Mutex::default() })
    }

    /// The token has the form of a JWT, for clients that read its expiry. Here it is only ever looked up by its hash,
    /// so there is no signing key to steal, and a provider's many groups do not overfill a cookie.
    pub async fn begin(self: &Arc<Self>, user: User, password: Option<String>, lifetime: Duration) -> String {
        let now = now_seconds();
        let expires_at = now.saturating_add(lifetime.as_secs());
        let claims = json!({ "iss": "penstock", "sub": user.identity, "iat": now, "exp": expires_at }).to_string();
        let parts = [br#"{"alg":"HS256"}"#, claims.as_bytes(), &secret::random::<32>()];
        let token = parts.map(secret::encode).join(".");
        {
            let mut open = lock(&self.open);
            open.retain(|session| session.expires_at > now);
            let is_own = |session: &Session| session.user.identity == user.identity;
            if open.iter().filter(|session| is_own(session)).count() >= MOST_FOR_A_USER {
                let oldest = open.iter().position(is_own).unwrap_or_default();
                open.remove(oldest);
            } else if open.len() >= MOST {
                open.remove(0);
            }
            open.push(Session { user, password, digest: secret::digest(&token), expires_at });
        }
        // An operator must be able to log in to a node whose disk is full.
        if let Err(error) = self.save().await {
            tracing::warn!("a login will not outlive a restart: {error}");
        }
        token
    }

    pub fn find(&self, token: &str) -> Option<Session> {
        let (digest, now) = (secret::digest(token), now_seconds());
        lock(&self.open).iter().find(|session| session.digest == digest && session.expires_at > now).cloned()
    }

    pub async fn end(self: &Arc<Self>, token: &str) -> Result<()> {
        let digest = secret::digest(token);
        if lock(&self.open).extract_if(.., |session| session.digest == digest).count() == 0 || self.save().await.is_ok()
        {
            return Ok(());
        }
        // Deleting needs no space, and it is better that a restart ends every session than that it revives this one.
        let path = self.path.clone();
        off_thread(move || match std::fs::remove_file(&path) {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(()),
            removed => {
                removed.and_then(|()| document::sync_directory(&path.with_file_name(""))).map_err(Error::at(&path))
            }
        })
        .await
    }

    async fn save(self: &Arc<Self>) -> Result<()> {
        let this = self.clone();
        off_thread(move || {
            let _turn = lock(&this.saving);
            let open = lock(&this.open).clone();
            document::save(&this.path, &open)
        })
        .await
    }
}

const MOST: usize = 4096;
const MOST_FOR_A_USER: usize = 256;

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_login_and_a_logout_outlive_a_restart_but_not_their_time() {
        let data = tempfile::tempdir().unwrap();
        let (sessions, hour) = (Sessions::open(data.path()), Duration::from_secs(3600));
        let kept = sessions.begin(User::named("ann"), None, hour).await;
        let ended = sessions.begin(User::named("ann"), None, hour).await;
        let expired = sessions.begin(User::named("ann"), None, Duration::ZERO).await;
        sessions.end(&ended).await.unwrap();
        let sessions = Sessions::open(data.path());
        assert_eq!([&kept, &ended, &expired].map(|token| sessions.find(token).is_some()), [true, false, false]);
        assert!(!std::fs::read_to_string(&sessions.path).unwrap().contains(kept.rsplit('.').next().unwrap()));
    }

    #[tokio::test]
    async fn a_login_needs_no_disk_and_one_user_cannot_push_out_another() {
        let data = tempfile::tempdir().unwrap();
        let (sessions, hour) = (Sessions::open(&data.path().join("gone/access")), Duration::from_secs(3600));
        let other = sessions.begin(User::named("bob"), None, hour).await;
        let first = sessions.begin(User::named("ann"), None, hour).await;
        for _ in 0..MOST_FOR_A_USER {
            sessions.begin(User::named("ann"), None, hour).await;
        }
        assert!(sessions.find(&other).is_some() && sessions.find(&first).is_none());
    }
}
