use crate::failure::Outcome;
use crate::link::Link;
use crate::paths;
use crate::protocol::{Attributes, Kind};
use penstock_api::{
    Attribute, Choice, Component, Context, Error, Event, Expr, FlowFile, Processor, Relationship, Result,
};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;
use tokio::sync::Mutex;

connecting! {
    /// Writes a FlowFile's content to a file on an SFTP server, under its `filename`.
    ///
    /// The FlowFile goes on once the file has its name, and is on the server's disk if the server has OpenSSH's `fsync`
    /// extension. A `filename` with a `/` is a failure.
    #[derive(Component)]
    #[component(
        name = "PutSFTP",
        nifi = "org.apache.nifi.processors.standard.PutSFTP",
        calls_out,
        check = Self::prepare
    )]
    #[tuning("Batch Size", unless = "500", because = "a connection is kept from one file to the next")]
    #[tuning("Disable Directory Listing", unless = ["true", "false"])]
    pub struct PutSftp {
        /// The directory. No `..` in it may come from an expression.
        #[property("Remote Path", default = "")]
        directory: Expr,
        /// Whether to make it if it is missing.
        #[property("Create Directory", default = "false")]
        creates: bool,
        /// What to do if a file of that name is there.
        #[property("Conflict Resolution", default = "NONE")]
        conflict: Conflict,
        /// Whether FlowFiles with no content go to `reject`.
        #[property("Reject Zero-Byte Files", default = "true")]
        rejects_empty: bool,
        /// Whether the file's name begins with a dot until it is whole.
        #[property("Dot Rename", default = "true")]
        hides: bool,
        /// The file's name until it is whole, instead.
        #[property("Temporary Filename", default = "")]
        temporary: Expr,
        /// The file's time, such as `2024-05-06T07:08:09+0200`.
        #[property("Last Modified Time", default = "")]
        modified: Expr,
        /// Its permissions, such as `rw-r-----` or `640`.
        #[property("Permissions", default = "")]
        permissions: Expr,
        /// The number of its user.
        #[property("Remote Owner", default = "")]
        owner: Expr,
        /// The number of its group.
        #[property("Remote Group", default = "")]
        group: Expr,
        /// FlowFiles that were written, or ignored.
        success: Relationship,
        /// FlowFiles that are empty, or whose name is taken.
        reject: Relationship,
        /// FlowFiles that could not be written, penalized.
        #[relationship(failure)]
        _failure: Relationship,
        /// The file's name, which `RENAME` may change.
        #[writes("filename")]
        filename: Attribute,
        #[state]
        names: Arc<Names>,
    }
}

#[derive(Choice, Clone, Copy, PartialEq)]
enum Conflict {
    /// It is replaced, with no look first.
    #[choice("NONE")]
    None,
    /// It is replaced.
    #[choice("REPLACE")]
    Replace,
    /// It stays, and the FlowFile goes to `success`.
    #[choice("IGNORE")]
    Ignore,
    /// The new one is called `1.NAME`, or the first that is free up to `99.NAME`.
    #[choice("RENAME")]
    Rename,
    /// The FlowFile goes to `reject`.
    #[choice("REJECT")]
    Reject,
    /// The FlowFile goes to `failure`.
    #[choice("FAIL")]
    Fail,
}

/// Keeps concurrent tasks from writing under one temporary name at once.
#[derive(Default)]
struct Names([Mutex<()>; 31]);

impl Processor for PutSftp {
    async fn start(&mut self, cx: &Context) -> Result<()> {
        self.names = cx.shared(|| Ok(Names::default()))?;
        Ok(())
    }

    async fn process(&self, file: &mut FlowFile, cx: &Context) -> Result<Relationship> {
        if self.rejects_empty && file.size() == 0 {
            file.penalize();
            return Ok(self.reject);
        }
        self.put(file, cx).await.map_err(|failure| failure.error)
    }
}

impl PutSftp {
    async fn put(&self, file: &mut FlowFile, cx: &Context) -> Outcome<Relationship> {
        let (login, directory, about) =
            (self.login(file)?, paths::evaluate(&self.directory, file)?, self.attributes(file)?);
        let wanted = paths::name(file.get(self.filename).unwrap_or_default())?.to_owned();
        let temporary = match self.temporary.eval(file)? {
            given if !given.is_empty() => Some(paths::name(&given)?.to_owned()),
            _ => self.hides.then(|| format!(".{wanted}")),
        };
        let mut hasher = DefaultHasher::new();
        (&directory, temporary.as_ref().unwrap_or(&wanted)).hash(&mut hasher);
        let _turn = self.names.0[hasher.finish() as usize % self.names.0.len()].lock().await;

        let link = self.dialer.link(&login, cx).await?;
        if self.creates {
            link.make_directory(&directory, cx).await?;
        }
        let name = match self.resolve(&link, &directory, wanted, cx).await? {
            Ok(name) => name,
            Err(elsewhere) => return Ok(elsewhere),
        };
        let path = paths::join(&directory, &name);
        let first_path = temporary.map_or_else(|| path.clone(), |temporary| paths::join(&directory, &temporary));
        let mut outcome = link.upload(&first_path, file.content(), &about, cx).await;
        if first_path != path {
            if outcome.is_ok() {
                outcome = link
                    .rename(&first_path, &path, matches!(self.conflict, Conflict::None | Conflict::Replace), cx)
                    .await;
            }
            if outcome.is_err() && link.is_usable() {
                // The first failure is the one to tell of.
                let _ = link.remove(&first_path, cx).await;
            }
        }
        outcome?;
        link.sync_directory(&directory, cx).await?;
        file.set(self.filename, name).report(Event::Send, login.uri(&path));
        Ok(self.success)
    }

    /// The name to write under, or else where the FlowFile goes unwritten.
    async fn resolve(
        &self,
        link: &Link,
        directory: &str,
        name: String,
        cx: &Context,
    ) -> Outcome<Result<String, Relationship>> {
        let path = paths::join(directory, &name);
        let there = if self.conflict == Conflict::None { None } else { link.look(&path, cx).await? };
        let Some(there) = there else { return Ok(Ok(name)) };
        match self.conflict {
            _ if there.kind() == Kind::Directory => {}
            Conflict::None | Conflict::Replace => return Ok(Ok(name)),
            Conflict::Ignore => return Ok(Err(self.success)),
            Conflict::Fail => return Err(Error::data(format_args!("{path:?} exists")).into()),
            Conflict::Reject => {}
            Conflict::Rename => {
                for other in (1..100).map(|number| format!("{number}.{name}")) {
                    if link.look(&paths::join(directory, &other), cx).await?.is_none() {
                        return Ok(Ok(other));
                    }
                }
            }
        }
        cx.warn(format_args!("{path:?} exists, so the FlowFile is rejected"));
        Ok(Err(self.reject))
    }

    fn attributes(&self, file: &FlowFile) -> Result<Attributes> {
        let read = |property: &Expr, what: &str, parse: fn(&str) -> Option<u32>| match property.text(file)?.trim() {
            "" => Ok(None),
            text => parse(text).map(Some).ok_or_else(|| Error::data(format_args!("{text:?} is not {what}"))),
        };
        let mtime = read(&self.modified, "a time such as `2024-05-06T07:08:09+0200`", seconds)?;
        Ok(Attributes {
            mtime,
            permissions: read(&self.permissions, "permissions such as `rw-r-----` or `640`", mode)?,
            uid: read(&self.owner, "the number of a user", |text| text.parse().ok())?,
            gid: read(&self.group, "the number of a group", |text| text.parse().ok())?,
            ..Attributes::default()
        })
    }
}

fn seconds(text: &str) -> Option<u32> {
    text.parse::<jiff::Timestamp>().ok()?.as_second().try_into().ok()
}

fn mode(text: &str) -> Option<u32> {
    if text.len() != 9 {
        return u32::from_str_radix(text, 8).ok().filter(|mode| *mode <= 0o777);
    }
    let add = |mode: u32, (found, letter)| {
        (found == letter || found == '-').then_some(mode << 1 | u32::from(found == letter))
    };
    text.chars().zip("rwxrwxrwx".chars()).try_fold(0, add)
}
