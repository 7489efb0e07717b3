mod batch;
mod stamp;

use crate::accounts::Accounts;
use penstock_api::{Choice, Component, Context, Driver, Expr, Relationship, Result};
use stamp::Mode;

/// Writes each FlowFile's content to a file, named by its `filename` attribute.
///
/// A file is written under a name that begins with a dot, synced and renamed, so it appears whole. Its FlowFile goes
/// on only once the directory is synced too. Files are written in batches, and each batch is one of the Concurrent
/// Tasks. A filename that has a `/`, or is `.` or `..`, is refused.
#[derive(Component)]
#[component(nifi = "org.apache.nifi.processors.standard.PutFile", restricted = WriteFiles)]
pub struct PutFile {
    /// Where to write, such as `/data/${path}`.
    #[property("Directory")]
    directory: Expr,
    /// What to do if the file exists.
    #[property("Conflict Resolution Strategy", default = "fail")]
    conflict: Conflict,
    /// Whether to create the directory if it is missing.
    #[property("Create Missing Directories", default = "true")]
    creates_directories: bool,
    /// A FlowFile fails if its directory has this many other entries. A negative number is no limit.
    #[property("Maximum File Count")]
    max_files: Option<i64>,
    /// The file's modification time, such as `2024-05-06T07:08:09+0200`.
    #[property("Last Modified Time")]
    modified: Option<Expr>,
    /// The file's permissions, such as `rw-r-----` or `640`. Directories that are created get them too, with `x` for
    /// whoever may read or write.
    #[property("Permissions")]
    permissions: Option<Expr<Mode>>,
    /// As in MiNiFi C++: other permissions for directories that are created.
    #[property("Directory Permissions")]
    directory_permissions: Option<Expr<Mode>>,
    /// The user of the file, and of directories that are created.
    #[property("Owner")]
    owner: Option<Expr>,
    /// Their group.
    #[property("Group")]
    group: Option<Expr>,
    /// FlowFiles that were written, or ignored. A time, permission, owner or group that cannot be set is only a
    /// warning.
    success: Relationship,
    /// FlowFiles that were not written. They are penalized.
    #[relationship(failure)]
    failure: Relationship,
    #[state]
    accounts: Accounts,
}

#[derive(Choice, Clone, Copy, PartialEq)]
enum Conflict {
    /// Replaces it in one step.
    #[choice("replace")]
    Replace,
    /// Leaves it, and counts that as success.
    #[choice("ignore")]
    Ignore,
    /// Leaves it, and fails. A FlowFile that was queued before a restart may have been written already, so it
    /// succeeds if the file has its content.
    #[choice("fail")]
    Fail,
}

impl Driver for PutFile {
    async fn run(&self, cx: &Context) -> Result<()> {
        const MAX_FILES: usize = 128;
        const MAX_BYTES: u64 = 16 << 20;
        let max_files = if cx.is_paced() { 1 } else { MAX_FILES };
        while let Some(mut session) = cx.input(None).await {
            let Some(permit) = cx.unless_stopped(cx.permit()).await else { break };
            let (mut files, mut bytes) = (vec![], 0);
            while files.len() < max_files
                && bytes < MAX_BYTES
                && let Some(file) = session.take()
            {
                bytes += files.push_mut(file).size();
            }
            session.flushed().await;
            let outcomes = self.deliver(&mut files, cx).await;
            drop(permit);
            for (mut file, outcome) in files.into_iter().zip(outcomes) {
                match outcome {
                    Err(error) if error.is_data() => {
                        cx.error(format_args!("FlowFile {}: {error}", file.uuid()));
                        file.penalize();
                        session.route(file, self.failure);
                    }
                    outcome => drop(session.conclude(file, outcome.map(|()| self.success))),
                }
            }
            session.commit().await?;
        }
        Ok(())
    }
}
