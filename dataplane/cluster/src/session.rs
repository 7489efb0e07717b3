//! One session with ZooKeeper, none of whose requests waits for long.

use crate::{Error, Result, tunnel};
use penstock_site_to_site::Tls;
use std::time::Duration;
use zookeeper_client::{self as zookeeper, Acls, Client, CreateMode, CreateOptions, MultiWriter, SessionState, Stat};

#[derive(Clone)]
pub struct Ensemble {
    /// Each as `host:port`.
    pub servers: Vec<String>,
    /// The path under which the cluster keeps everything.
    pub root: String,
    pub session_timeout: Duration,
    /// `user:password`. With it, what the cluster creates is closed to everyone else.
    pub login: Option<String>,
    pub tls: Option<Tls>,
}

/// Clones share it. Dropping the last one ends it, and with it all that is ephemeral.
#[derive(Clone)]
pub struct Session {
    pub(crate) client: Client,
    is_private: bool,
}

impl Ensemble {
    /// With TLS, it opens a tunnel to each server, and gives the ensemble at their near ends. Call it once.
    pub async fn open(mut self) -> std::io::Result<Ensemble> {
        if let Some(tls) = self.tls.take() {
            for server in &mut self.servers {
                *server = tunnel::open(server.clone(), tls.clone()).await?.to_string();
            }
        }
        Ok(self)
    }

    pub async fn connect(&self) -> Result<Session> {
        let connector = Client::connector().with_session_timeout(self.session_timeout);
        let connector = self.login.iter().fold(connector, |it, login| it.with_auth("digest", login.as_bytes()));
        let client = connector.connect(&self.servers.join(",")).await?;
        let mut session = Session { client, is_private: self.login.is_some() };
        for child in ["members", "live", "state", "coordinator", "primary"] {
            let (path, options) = (format!("{}/{child}", self.root), session.options(CreateMode::Persistent));
            if session.stat(&path).await?.is_none() {
                in_time(session.client.mkdir(&path, &options)).await?;
            }
        }
        session.client = session.client.chroot(self.root.clone()).expect("it is a path that exists");
        Ok(session)
    }
}

impl Session {
    /// A session that is over never comes back.
    pub fn is_over(&self) -> bool {
        use SessionState::*;
        matches!(self.client.state(), Expired | Closed | AuthFailed)
    }

    pub fn is_connected(&self) -> bool {
        self.client.state() == SessionState::SyncConnected
    }

    pub(crate) fn owns(&self, stat: &Stat) -> bool {
        stat.ephemeral_owner == self.client.session_id().0
    }

    pub(crate) fn options(&self, mode: CreateMode) -> CreateOptions<'static> {
        mode.with_acls(if self.is_private { Acls::creator_all() } else { Acls::anyone_all() })
    }

    pub(crate) async fn stat(&self, path: &str) -> Result<Option<Stat>> {
        in_time(self.client.check_stat(path)).await
    }

    pub(crate) async fn get(&self, path: &str) -> Result<Option<(Vec<u8>, Stat)>> {
        match in_time(self.client.get_data(path)).await {
            Err(Error::Overtaken) => Ok(None),
            other => other.map(Some),
        }
    }

    /// Does all of it or none.
    pub(crate) async fn write(
        &self,
        steps: impl FnOnce(&mut MultiWriter<'_>) -> Result<(), zookeeper::Error>,
    ) -> Result<Vec<zookeeper::MultiWriteResult>> {
        let mut writer = self.client.new_multi_writer();
        steps(&mut writer)?;
        in_time(writer.commit()).await
    }
}

/// The client holds requests back while it has no connection, and may still send one that was given up.
pub(crate) async fn in_time<T, E: Into<zookeeper::Error>>(request: impl Future<Output = Result<T, E>>) -> Result<T> {
    let answer = tokio::time::timeout(Duration::from_secs(5), request).await;
    Ok(answer.map_err(|_| Error::Unreachable("no reply in 5 seconds".into()))?.map_err(Into::into)?)
}
