//! The permissions, owner and time that a file is given.

use super::PutFile;
use crate::accounts::Kind;
use penstock_api::expression::java_time::parse_instant;
use penstock_api::{Context, Expr, FlowFile, FromText, Result};
use std::fs::{File, Permissions};
use std::os::unix::fs::{PermissionsExt, fchown};
use std::time::SystemTime;

#[derive(Clone, Copy)]
pub struct Mode(u32);

#[derive(Clone, Copy)]
pub struct Stamp {
    mode: Option<Mode>,
    directory_mode: Option<Mode>,
    user: Option<u32>,
    group: Option<u32>,
    modified: Option<SystemTime>,
}

impl PutFile {
    pub(super) async fn stamp(&self, file: &FlowFile, cx: &Context) -> Result<Stamp> {
        let mode = |property| {
            Ok::<_, penstock_api::Error>(
                text(property, file)?.and_then(|text| Mode::from_text(&text).map_err(|why| cx.warn(why)).ok()),
            )
        };
        let account = async |property, kind| -> Result<_> {
            let Some(name) = text(property, file)? else { return Ok(None) };
            let id = self.accounts.id(kind, &name, cx).await;
            id.is_none().then(|| cx.warn(format_args!("there is no user or group `{name}`")));
            Ok(id)
        };
        let modified = text(&self.modified, file)?.and_then(|text| {
            let time = parse_instant(&text).and_then(|time| jiff::Timestamp::from_millisecond(time.millis()).ok());
            time.is_none().then(|| cx.warn(format_args!("`{text}` is not a time such as 2024-05-06T07:08:09+0200")));
            time.map(SystemTime::from)
        });
        let file_mode = mode(&self.permissions)?;
        Ok(Stamp {
            mode: file_mode,
            directory_mode: mode(&self.directory_permissions)?.or(file_mode.map(Mode::for_directory)),
            user: account(&self.owner, Kind::User).await?,
            group: account(&self.group, Kind::Group).await?,
            modified,
        })
    }
}

impl Stamp {
    pub fn for_directory(self) -> Stamp {
        Stamp { mode: self.directory_mode, ..self }
    }

    /// Done before any content is written, so that nobody else reads it meanwhile.
    pub fn set_access(&self, file: &File, cx: &Context) {
        if let Some(Err(error)) = self.mode.map(|mode| file.set_permissions(Permissions::from_mode(mode.0))) {
            cx.warn(format_args!("cannot set permissions: {error}"));
        }
        for (user, group) in [(None, self.group), (self.user, None)] {
            if let Some(Err(error)) = user.or(group).map(|_| fchown(file, user, group)) {
                cx.warn(format_args!("cannot set the owner or the group: {error}"));
            }
        }
    }

    pub fn set_time(&self, file: &File, cx: &Context) {
        if let Some(Err(error)) = self.modified.map(|time| file.set_modified(time)) {
            cx.warn(format_args!("cannot set the modification time: {error}"));
        }
    }
}

impl Mode {
    fn for_directory(self) -> Mode {
        Mode(self.0 | (self.0 >> 1 | self.0 >> 2) & 0o111)
    }
}

impl FromText for Mode {
    fn from_text(text: &str) -> Result<Mode, String> {
        let bit = |mode: u32, (given, letter)| {
            (given == letter || given == '-').then_some(mode << 1 | u32::from(given == letter))
        };
        let mode = match text.len() {
            3 | 4 => u32::from_str_radix(text, 8).ok().filter(|mode| *mode <= 0o777),
            9 if text.is_ascii() => text.chars().zip("rwxrwxrwx".chars()).try_fold(0, bit),
            _ => None,
        };
        mode.map(Mode).ok_or_else(|| format!("`{text}` is not a set of permissions, such as `rw-r-----` or `640`"))
    }
}

/// `None` if it is unset or blank.
fn text<T>(property: &Option<Expr<T>>, file: &FlowFile) -> Result<Option<String>> {
    let text = property.as_ref().map(|property| property.text(file)).transpose()?;
    Ok(text.map(|text| text.trim().to_owned()).filter(|text| !text.is_empty()))
}
