use crate::dialer::Login;
use crate::failure::{Cause, Failure, Outcome};
use crate::paths;
use crate::protocol::Attributes;
use futures_util::future::try_join;
use penstock_api::{Attribute, Choice, Component, Context, Driver, Event, Expr, FlowFile, Relationship, Result};
use std::time::Duration;
use tokio::sync::{mpsc, oneshot};

connecting! {
    /// Makes a file on an SFTP server a FlowFile's content.
    ///
    /// The file is moved or deleted only once the FlowFile is durable, and only if its size and its time are what they
    /// were when it was opened. After a crash between the two, it stays where it is.
    #[derive(Component)]
    #[component(name = "FetchSFTP", nifi = "org.apache.nifi.processors.standard.FetchSFTP", check = Self::prepare)]
    #[tuning("Disable Directory Listing", unless = ["true", "false"])]
    pub struct FetchSftp {
        /// The file's path, such as `${path}/${filename}`. No `..` in it may come from an expression.
        #[property("Remote File")]
        remote_file: Expr,
        /// What becomes of the file.
        #[property("Completion Strategy", default = "None")]
        completion: Completion,
        /// Where it is moved to.
        #[property("Move Destination Directory", when = completion == Completion::Move, required)]
        destination: Option<Expr>,
        /// Whether to make that directory if it is missing.
        #[property("Create Directory", default = "false")]
        creates: bool,
        /// What to do if a file of that name is there.
        #[property("Move Conflict Resolution", default = "FAIL")]
        conflict: Conflict,
        /// How a missing file is told of.
        #[property(
            "Log Level When File Not Found",
            was = ["fetchfiletransfer-notfound-loglevel", "Log level when file not found"],
            default = "ERROR"
        )]
        level: Level,
        /// FlowFiles with the file as their content.
        success: Relationship,
        /// FlowFiles whose file is not there.
        #[relationship("not.found")]
        not_found: Relationship,
        /// FlowFiles whose file the user may not read.
        #[relationship("permission.denied")]
        denied: Relationship,
        /// FlowFiles that failed in any other way, such as a server that is away or refuses the login.
        #[relationship("comms.failure", failure)]
        failure: Relationship,
        /// The file's name.
        #[writes("filename")]
        filename: Attribute,
        /// Its directory, if the path has one.
        #[writes("path")]
        path: Attribute,
        /// Its whole path.
        #[writes("sftp.remote.filename")]
        remote_filename: Attribute,
        /// The server.
        #[writes("sftp.remote.host")]
        remote_host: Attribute,
        /// Its port.
        #[writes("sftp.remote.port")]
        remote_port: Attribute,
        /// On a failure: the relationship's name.
        #[writes("fetch.failure.reason")]
        reason: Attribute,
    }
}

#[derive(Choice, Clone, Copy, PartialEq)]
enum Completion {
    /// It stays.
    None,
    /// It is moved.
    #[choice("Move File")]
    Move,
    /// It is deleted.
    #[choice("Delete File")]
    Delete,
}

#[derive(Choice, Clone, Copy, PartialEq)]
enum Conflict {
    /// Both stay, with a warning.
    #[choice("FAIL")]
    Fail,
    /// That one is replaced.
    #[choice("REPLACE")]
    Replace,
}

#[derive(Choice, Clone, Copy, PartialEq)]
enum Level {
    /// As an error.
    #[choice("ERROR", "FATAL")]
    Error,
    /// As a warning.
    #[choice("WARN")]
    Warning,
    /// Not at all.
    #[choice("NONE", "INFO", "DEBUG", "TRACE")]
    None,
}

/// A file whose content is in a FlowFile.
struct Fetched {
    login: Login,
    path: String,
    about: Attributes,
    destination: Option<String>,
}

impl Driver for FetchSftp {
    async fn run(&self, cx: &Context) -> Result<()> {
        let (durable, mut due) = mpsc::unbounded_channel::<Durable>();
        let complete = async {
            while let Some((fetched, _done)) = due.recv().await {
                for one in &fetched {
                    if let Err(failure) = self.complete(one, cx).await {
                        cx.warn(
                            failure.error.context(format_args!("{:?} was fetched, and stays on the server", one.path)),
                        );
                    }
                }
            }
            Ok(())
        };
        try_join(self.fetch_all(durable, cx), complete).await.map(drop)
    }
}

/// Files that are safe in the node, and what is dropped once they have been dealt with on the server.
type Durable = (Vec<Fetched>, oneshot::Sender<()>);

impl FetchSftp {
    async fn fetch_all(&self, durable: mpsc::UnboundedSender<Durable>, cx: &Context) -> Result<()> {
        const LONGEST_BATCH: Duration = Duration::from_millis(250);
        while let Some(mut session) = cx.input(None).await {
            let Some(_permit) = cx.unless_stopped(cx.permit()).await else { break };
            let (mut fetched, end) = (vec![], cx.now() + LONGEST_BATCH);
            while let Some(mut file) = session.take() {
                cx.share_input();
                let outcome = match self.fetch(&mut file, cx).await {
                    Ok(one) => {
                        fetched.push(one);
                        Ok(self.success)
                    }
                    Err(failure) => self.fail(failure, &mut file, cx),
                };
                if !session.conclude(file, outcome) || cx.is_paced() || cx.is_stopping() || cx.now() > end {
                    break;
                }
            }
            let commit = session.commit().await?;
            if self.completion != Completion::None {
                let (durable, (done, completed)) = (durable.clone(), oneshot::channel());
                let hand_on = async move {
                    let _ = durable.send((fetched, done));
                    let _ = completed.await;
                };
                commit.then(hand_on).await;
            }
        }
        Ok(())
    }

    async fn fetch(&self, file: &mut FlowFile, cx: &Context) -> Outcome<Fetched> {
        let (login, path) = (self.login(file)?, paths::evaluate(&self.remote_file, file)?);
        let destination = self.destination.as_ref().map(|directory| paths::evaluate(directory, file)).transpose()?;
        file.set(self.remote_host, &login.host)
            .set_number(self.remote_port, login.port)
            .set(self.remote_filename, &path);
        let (content, about) = self.dialer.link(&login, cx).await?.download(&path, cx).await?;
        match path.rsplit_once('/') {
            Some((directory, name)) => file.set(self.path, directory).set(self.filename, name),
            None => file.set(self.filename, &path),
        };
        file.set_content(content).report(Event::Fetch, login.uri(&path));
        Ok(Fetched { login, path, about, destination })
    }

    fn fail(&self, Failure { cause, error }: Failure, file: &mut FlowFile, cx: &Context) -> Result<Relationship> {
        let (to, level) = match cause {
            _ if !error.is_data() => return Err(error),
            Cause::NotFound => (self.not_found, self.level),
            Cause::Denied => (self.denied, Level::Error),
            Cause::Broken | Cause::Other => (self.failure, Level::Error),
        };
        match level {
            Level::Error => cx.error(format_args!("FlowFile {}: {error}", file.uuid())),
            Level::Warning => cx.warn(format_args!("FlowFile {}: {error}", file.uuid())),
            Level::None => {}
        }
        file.set(self.reason, cx.relationship_name(to)).penalize();
        Ok(to)
    }

    async fn complete(&self, Fetched { login, path, about, destination }: &Fetched, cx: &Context) -> Outcome<()> {
        let link = self.dialer.link(login, cx).await?;
        if !link.is_unchanged(path, about, cx).await? {
            return Ok(());
        }
        let Some(directory) = destination else { return link.remove(path, cx).await };
        if self.creates {
            link.make_directory(directory, cx).await?;
        }
        let target = paths::join(directory, path.rsplit('/').next().unwrap_or(path));
        link.rename(path, &target, self.conflict == Conflict::Replace, cx).await
    }
}
