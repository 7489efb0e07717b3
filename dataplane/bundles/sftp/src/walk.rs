//! Finds the regular files under a remote directory.

use crate::failure::{Cause, Failure, Outcome};
use crate::link::Link;
use crate::paths;
use crate::protocol::{Attributes, Kind, Sftp};
use penstock_api::{Context, Pattern};
use penstock_listing::format;
use std::collections::{HashSet, VecDeque};
use std::ops::ControlFlow;
use std::sync::Arc;

pub struct Filter {
    pub root: String,
    pub recurses: bool,
    pub follows_links: bool,
    pub skips_dotted: bool,
    pub name: Option<Pattern>,
    /// For the path of a subdirectory below the root.
    pub directory: Option<Pattern>,
}

pub struct File {
    pub directory: String,
    pub name: String,
    pub about: Attributes,
}

impl File {
    pub fn path(&self) -> String {
        paths::join(&self.directory, &self.name)
    }

    pub fn modified_ms(&self) -> i64 {
        i64::from(self.about.mtime.unwrap_or_default()) * 1000
    }

    /// Its permissions, its user and its group.
    pub fn rights(&self) -> [String; 3] {
        let number = |id: Option<u32>| id.map(|id| id.to_string()).unwrap_or_default();
        [
            format::permissions(self.about.permissions.unwrap_or_default()),
            number(self.about.uid),
            number(self.about.gid),
        ]
    }
}

impl Filter {
    /// Two filters that differ have different texts.
    pub fn text(&self) -> String {
        let patterns = [&self.name, &self.directory].map(|pattern| pattern.as_ref().map(|pattern| pattern.as_str()));
        format!("{:?}", (&self.root, self.recurses, self.follows_links, self.skips_dotted, patterns))
    }

    /// It enters no directory twice, and passes over subdirectories that are gone or closed to the user.
    pub async fn walk(&self, link: &Link, cx: &Context, mut visit: impl FnMut(File) -> ControlFlow<()>) -> Outcome<()> {
        const MAX_DEPTH: usize = 100;
        let (mut waiting, mut seen) = (VecDeque::from([String::new()]), HashSet::new());
        while let Some(below) = waiting.pop_front() {
            let directory = if below.is_empty() { self.root.clone() } else { paths::join(&self.root, &below) };
            let follows_links = self.follows_links;
            let open = |sftp: Arc<Sftp>, path: Vec<u8>| async move {
                let real = if follows_links { Some(sftp.realpath(&path).await?) } else { None };
                Ok((sftp.opendir(&path).await?, real))
            };
            let (handle, real) = match link.ask(format_args!("listing {directory:?}"), &directory, cx, open).await {
                Err(Failure { cause: Cause::NotFound | Cause::Denied, error }) if !below.is_empty() => {
                    cx.warn(error);
                    continue;
                }
                opened => opened?,
            };
            let takes_files = below.is_empty() || matches(&self.directory, &below);
            let mut enter = |file: File| match file.about.kind() {
                Kind::Directory if self.recurses && below.matches('/').count() < MAX_DEPTH => {
                    waiting.push_back(paths::join(&below, &file.name));
                    ControlFlow::Continue(())
                }
                Kind::File if takes_files && matches(&self.name, &file.name) => visit(file),
                _ => ControlFlow::Continue(()),
            };
            let outcome = match real.is_none_or(|real| seen.insert(real)) {
                true => self.read(link, &handle, &directory, &mut enter, cx).await,
                false => Ok(ControlFlow::Continue(())),
            };
            if link.finish(&handle, outcome, cx).await?.is_break() {
                break;
            }
        }
        Ok(())
    }

    async fn read(
        &self,
        link: &Link,
        handle: &[u8],
        directory: &str,
        enter: &mut impl FnMut(File) -> ControlFlow<()>,
        cx: &Context,
    ) -> Outcome<ControlFlow<()>> {
        let next = |sftp: Arc<Sftp>, handle: Vec<u8>| async move { sftp.readdir(&handle).await };
        while let Some(entries) = link.ask(format_args!("listing {directory:?}"), handle, cx, next).await? {
            for (name, about) in entries {
                let mut file = File { directory: directory.into(), name: String::from_utf8_lossy(&name).into(), about };
                if matches!(file.name.as_str(), "." | "..") || (self.skips_dotted && file.name.starts_with('.')) {
                    continue;
                }
                if !paths::is_name(&file.name) || file.name.as_bytes() != name {
                    cx.warn(format_args!(
                        "{:?} in {directory:?} is passed over, since it is no plain name in UTF-8",
                        file.name
                    ));
                    continue;
                }
                if self.follows_links && file.about.kind() == Kind::Link {
                    match link.look(&file.path(), cx).await {
                        Ok(Some(target)) => file.about = target,
                        Err(failure) if failure.cause == Cause::Broken => return Err(failure),
                        _ => continue,
                    }
                }
                if enter(file).is_break() {
                    return Ok(ControlFlow::Break(()));
                }
            }
        }
        Ok(ControlFlow::Continue(()))
    }
}

/// A name on which the pattern runs out of time does not match.
fn matches(pattern: &Option<Pattern>, text: &str) -> bool {
    pattern.as_ref().is_none_or(|pattern| pattern.matches(text).unwrap_or(false))
}
