//! `penstock inspect`: the data of a stopped node.

mod events;
mod export;
mod queues;
mod repair;
mod verify;

use crate::settings::Settings;
use crate::{Failure, Outcome, logging};
use clap::Subcommand;
use penstock_engine::{Catalog, Uuids, runtime};
use penstock_storage::{Census, Config, Host, Node};
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    settings: Settings,
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(Subcommand)]
enum Action {
    /// Show what each queue holds, and what takes the disk (the default)
    Queues {
        #[arg(long)]
        json: bool,
    },
    /// Read everything that is queued and all provenance, and name what is damaged
    Verify,
    /// Recover, and move FlowFiles with damaged content to the quarantine
    Repair {
        /// Then drop the quarantine and the kept copies of damaged files, which clears the reports in /health
        #[arg(long)]
        discard: bool,
    },
    /// Copy queued FlowFiles out, each as its content and a JSON file of its attributes
    Export {
        /// A directory that is empty or new
        to: PathBuf,
        /// Only this connection, by name or id, or `quarantine`
        #[arg(long)]
        queue: Option<String>,
    },
    /// Write provenance events as lines of JSON
    Events {
        /// Only this FlowFile's
        #[arg(long)]
        uuid: Option<String>,
    },
    /// Move all that a volume holds to the others, so that the node starts without it
    Retire { volume: PathBuf },
}

pub fn run(args: Args) -> Outcome {
    let node = open(&args.settings.complete()?)?;
    runtime::block_on(async move |host| {
        let stopped = Stopped { catalog: Catalog::load(&node, &*host).await, uuids: Uuids::of(&node), host, node };
        match args.action.unwrap_or(Action::Queues { json: false }) {
            Action::Queues { json } => queues::show(&stopped, json).await,
            Action::Verify => verify::check(&stopped).await,
            Action::Repair { discard } => repair::mend(&stopped, discard).await,
            Action::Export { to, queue } => export::copy(&stopped, &to, queue.as_deref()).await,
            Action::Events { uuid } => events::list(&stopped, uuid.as_deref()).await,
            Action::Retire { volume } => {
                let moved = stopped.node.retire(&*stopped.host, &std::path::absolute(&volume)?).await?;
                println!("moved {moved} files; {} is no longer needed", volume.display());
                Ok(())
            }
        }
    })?
}

/// It takes the lock, so no node runs on the directory meanwhile.
pub fn open(settings: &Settings) -> Outcome<Arc<Node>> {
    // One shard can recover the journals of any number.
    let config = Config { shards: 1, ..settings.storage()? };
    if let Some(blank) = config.volumes.iter().find(|volume| !volume.path.join("manifest").exists()) {
        return Err(Failure::new(format_args!(
            "{} holds no node's data; name each volume with --data",
            blank.path.display()
        )));
    }
    logging::start(tracing::Level::WARN, settings.log_format.unwrap_or_default())?;
    Ok(runtime::block_on(async move |host| Node::open(&*host, config).await)??)
}

struct Stopped {
    host: Rc<dyn Host>,
    node: Arc<Node>,
    catalog: Catalog,
    uuids: Uuids,
}

impl Stopped {
    async fn census(&self) -> Outcome<Census> {
        Ok(Census::take(self.host.clone(), self.node.clone()).await?)
    }
}

/// `Ok(None)` for damage, which the node has noted.
fn unless_damaged<T>(outcome: penstock_storage::Result<T>) -> Outcome<Option<T>> {
    match outcome {
        Err(penstock_storage::Error::Damaged(_)) => Ok(None),
        other => Ok(Some(other?)),
    }
}

async fn is_sound(content: &penstock_engine::Content) -> Outcome<bool> {
    let mut reader = content.reader();
    loop {
        match unless_damaged(reader.next().await)? {
            Some(Some(_)) => {}
            end => return Ok(end.is_some()),
        }
    }
}
