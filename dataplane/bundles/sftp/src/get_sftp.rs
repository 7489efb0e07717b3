use crate::dialer::Login;
use crate::failure::{Cause, Outcome};
use crate::link::Link;
use crate::paths;
use crate::walk::File;
use penstock_api::{Attribute, Component, Context, Driver, Origin, Relationship, Result};
use std::collections::{HashSet, VecDeque};
use std::num::NonZero;
use std::ops::ControlFlow;
use std::time::Duration;

connecting! {
    walking
    /// Takes the files of a directory on an SFTP server.
    ///
    /// A file is deleted only once its FlowFile is durable, and only if its size and its time are what they were when
    /// it was opened. After a crash between the two, it is taken again.
    #[derive(Component)]
    #[component(
        name = "GetSFTP",
        nifi = "org.apache.nifi.processors.standard.GetSFTP",
        input = Forbidden,
        placement = OneShard,
        check = Self::prepare
    )]
    pub struct GetSftp {
        /// Whether to delete the files. Otherwise every listing takes them again.
        #[property("Delete Original", default = "true")]
        deletes: bool,
        /// The least time from one listing to the next.
        #[property("Polling Interval", default = "60 sec")]
        interval: Duration,
        /// The most files in one run, which is one commit.
        #[property("Max Selects", default = "100")]
        most_in_run: NonZero<usize>,
        /// The most files in one listing.
        #[property("Remote Poll Batch Size", default = "5000")]
        most_listed: NonZero<usize>,
        /// Whether the files of a listing are taken in the order of their paths, and not in the server's.
        #[property("Use Natural Ordering", default = "false")]
        sorts: bool,
        /// One FlowFile for each file.
        success: Relationship,
        /// The file's directory, beginning with the Remote Path, and a `/`.
        #[writes("path")]
        path: Attribute,
        /// The same, as NiFi has it for a Remote Path that is absolute.
        #[writes("absolute.path")]
        absolute_path: Attribute,
        /// The server.
        #[writes("sftp.remote.source")]
        source: Attribute,
    }
}

#[derive(Default)]
struct Round {
    waiting: VecDeque<File>,
    due_at: Duration,
    /// Files that could not be taken. They are passed over until a listing has room to spare, lest they fill all.
    unreadable: HashSet<String>,
}

impl Driver for GetSftp {
    async fn run(&self, cx: &Context) -> Result<()> {
        let (login, mut round) = (self.login(&())?, Round::default());
        while cx.scheduled().await {
            if round.waiting.is_empty() && !cx.pause(round.due_at.saturating_sub(cx.now())).await {
                break;
            }
            match self.poll(&login, &mut round, cx).await {
                Ok(0) => cx.back_off(),
                Ok(_) => {}
                Err(failure) if failure.error.is_data() => {
                    cx.error(failure.error);
                    cx.back_off();
                }
                Err(failure) => return Err(failure.error),
            }
        }
        Ok(())
    }
}

impl GetSftp {
    /// Says how many it took.
    async fn poll(&self, login: &Login, round: &mut Round, cx: &Context) -> Outcome<usize> {
        const LONGEST_RUN: Duration = Duration::from_secs(5);
        let link = self.dialer.link(login, cx).await?;
        if round.waiting.is_empty() {
            self.list(&link, round, cx).await?;
        }
        let (mut session, mut taken) = (cx.begin().await?, vec![]);
        while let Some(found) = round.waiting.pop_front() {
            let path = found.path();
            match link.download(&path, cx).await {
                Ok((content, about)) => {
                    let (mut file, found) =
                        (session.receive(&Origin::new(&login.uri(&path)), content), File { about, ..found });
                    let directory = paths::join(&found.directory, "");
                    self.describe(&found, login, &mut file);
                    file.set(self.path, &directory).set(self.absolute_path, &directory).set(self.source, &login.host);
                    session.route(file, self.success);
                    taken.push((path, found.about));
                }
                Err(failure) if !failure.error.is_data() => return Err(failure),
                Err(failure) if failure.cause == Cause::Broken => {
                    cx.error(failure.error);
                    break;
                }
                Err(failure) => {
                    cx.error(failure.error);
                    round.unreadable.insert(path);
                }
            }
            let is_enough = taken.len() == self.most_in_run.get() || session.is_full();
            if is_enough || cx.is_stopping() || cx.now() > session.began() + LONGEST_RUN {
                break;
            }
        }
        session.commit().await?.durable().await;
        for (path, about) in taken.iter().filter(|_| self.deletes) {
            let link = self.dialer.link(login, cx).await?;
            if link.is_unchanged(path, about, cx).await?
                && let Err(failure) = link.remove(path, cx).await
            {
                cx.error(failure.error.context("it will be taken again"));
            }
        }
        Ok(taken.len())
    }

    async fn list(&self, link: &Link, round: &mut Round, cx: &Context) -> Outcome<()> {
        let (mut found, most) = (vec![], self.most_listed.get());
        let keep = |file: File| {
            if !round.unreadable.contains(&file.path()) {
                found.push(file);
            }
            if found.len() == most { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        };
        self.filter().walk(link, cx, keep).await?;
        if found.len() < most {
            round.unreadable.clear();
        }
        if self.sorts {
            found.sort_by_cached_key(File::path);
        }
        (round.waiting, round.due_at) = (found.into(), cx.now() + self.interval);
        Ok(())
    }
}
