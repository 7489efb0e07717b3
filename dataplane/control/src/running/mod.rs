//! The running flow: which one a start takes, and the one way in which it changes.

pub mod audit;
mod change;
pub mod rights;
pub mod saved;
pub mod snapshot;
pub mod vault;

pub use change::{Draft, refuse_any};

use crate::api::observer::Observer;
use crate::api::provenance::Inquiries;
use crate::api::requests::Requests;
use crate::cluster::{Cluster, ClusterSettings};
use crate::refusal::{Refusal, Result};
use crate::samples::{self, Samples};
use crate::{Caller, lock, off_thread};
use audit::Audit;
use penstock_access::tenants::Tenants;
use penstock_api::Registry;
use penstock_api::reporting::Observed;
use penstock_engine::runtime::{self, Running};
use penstock_engine::{Catalog, Engine, Orphans, Plan};
use penstock_flow::{Compiled, Environment, Flow, write_yaml};
use penstock_provenance::Provenance;
use penstock_storage::Config;
use saved::{Saved, digest};
use snapshot::Snapshot;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};
use vault::Vault;

pub struct Control {
    pub engine: Arc<Engine>,
    pub(crate) setup: Setup,
    pub(crate) audit: Audit,
    pub(crate) samples: Mutex<Samples>,
    pub(crate) requests: Requests,
    pub(crate) provenance: Provenance,
    pub(crate) inquiries: Inquiries,
    pub(crate) started: Instant,
    pub(crate) cluster: Option<Arc<Cluster>>,
    pub(crate) vault: Vault,
    current: Mutex<Arc<Snapshot>>,
    editing: Arc<tokio::sync::Mutex<()>>,
}

pub struct Setup {
    pub registry: Registry,
    /// The values of `--param`.
    pub overrides: Vec<(String, String)>,
    pub site: penstock_remote::Settings,
    pub cluster: Option<ClusterSettings>,
    /// The first volume, which has the control socket and the history.
    pub data: PathBuf,
    /// The file of the key under which the flow is saved. Without one, each volume keeps a generated key.
    pub secrets_key: Option<PathBuf>,
    pub tenants: Arc<Tenants>,
    /// A git work tree.
    pub flow_registry: Option<PathBuf>,
    pub take: Option<Take>,
    pub orphans: Orphans,
    /// How long a component gets to finish when it is stopped.
    pub grace: Duration,
    /// Reads and checks the flow's file again. The error lists its problems.
    pub read_file: Box<dyn Fn() -> Result<Flow, String> + Send + Sync>,
}

/// Which flow runs, of the one in the file and the one that ran last with the edits made to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Take {
    File,
    Running,
}

/// The right to change the flow, which one request has at a time.
pub(crate) struct Editing(#[expect(dead_code, reason = "held for its destructor")] tokio::sync::OwnedMutexGuard<()>);

impl Control {
    /// Opens the volumes and starts the shards. `file` has no problems. Call it on the control thread's runtime.
    pub fn start(config: Config, file: Compiled, setup: Setup) -> Result<(Arc<Control>, Running)> {
        let volumes: Vec<_> = config.volumes.iter().map(|volume| volume.path.clone()).collect();
        let (node, source) = runtime::block_on(async move |host| {
            let node = penstock_storage::Node::open(&*host, config).await?;
            let source = Catalog::source(&node, &*host).await;
            Ok::<_, penstock_engine::Error>((node, source))
        })??;
        let vault = Vault::open(setup.secrets_key.as_deref(), &volumes).map_err(Refusal::unavailable)?;
        let saved = source.map_err(|error| error.to_string()).and_then(|source| {
            source.filter(|bytes| !bytes.is_empty()).map(|bytes| Saved::open(bytes, &vault)).transpose()
        });
        let (saved, flow) = match saved {
            Ok(saved) => saved.unwrap_or_default(),
            Err(cause) if setup.take == Some(Take::File) => {
                tracing::warn!("the flow that ran last cannot be read, and the file takes its place: {cause}");
                Default::default()
            }
            Err(cause) => {
                let advice = "to run the file without any edits that were made through the API, pass `--take file`";
                return Err(Refusal::unavailable(format_args!(
                    "cannot read the flow that ran last: {cause}; {advice}"
                )));
            }
        };
        let audit = Audit::new(setup.data.join("history"), saved.version, saved.actions.clone());
        let before = Snapshot::unbuilt(saved, flow, file.parts, &setup);
        let draft = before.with_file(file.flow.expect("it has no problems"), setup.take)?;
        let (mut next, mut plan) = change::prepare(&setup, &vault, &before, draft, None)?;
        let cluster = setup.cluster.clone().map(|settings| Cluster::new(settings, node.id(), &setup));
        if let Some(cluster) = &cluster {
            plan = cluster.shape_first(&vault, &mut next, plan)?;
        }
        if setup.site.hides_ports_of(&plan) {
            tracing::warn!("no peer can reach the flow's public ports; listen with --quic or --nifi-http");
        }
        next.held_up().for_each(|it| tracing::warn!(component = it.path(), "cannot run: {}", it.problems().join("; ")));
        let running = Running::start(node, plan, setup.orphans, setup.grace)?;
        next.attach(running.engine.layout());
        let control = Arc::new(Control {
            engine: running.engine.clone(),
            current: Mutex::new(Arc::new(next)),
            editing: Arc::default(),
            samples: Mutex::default(),
            requests: Requests::default(),
            provenance: Provenance::new(running.engine.node().clone()),
            inquiries: Inquiries::default(),
            started: Instant::now(),
            audit,
            cluster,
            vault,
            setup,
        });
        // Nothing changes until the flow that was started with is durable, and in the audit.
        let (first, editing) = (control.clone(), control.editing.clone().try_lock_owned());
        tokio::spawn(async move {
            if first.engine.recovered().await.is_ok() {
                first.audit.record_version(&first.flow().saved).await;
            }
            drop(editing);
            first.engine.set_observer(Arc::new(Observer(first.clone())) as Arc<dyn Observed>).await;
            samples::keep(first).await;
        });
        Ok((control, running))
    }

    /// Applies the file as it is now, and fetches provided parameters again. Gives how many parts have changed.
    pub async fn reload(self: &Arc<Self>, caller: &Caller, take: Option<Take>) -> Result<usize> {
        let editing = self.editing().await;
        self.reload_with(&editing, caller, take).await
    }

    pub(crate) async fn reload_with(
        self: &Arc<Self>,
        editing: &Editing,
        by: &Caller,
        take: Option<Take>,
    ) -> Result<usize> {
        let (control, before) = (self.clone(), self.flow());
        let file = off_thread(move || (control.setup.read_file)()).await.map_err(Refusal::invalid)?;
        let after = self.commit(editing, by, before.with_file(file, take.or(self.setup.take))?).await?;
        let changes = after.saved.actions.iter().filter(|_| after.saved.version != before.saved.version);
        Ok(changes.map(|action| &action.source_id).collect::<std::collections::HashSet<_>>().len())
    }

    /// Compiles the flow again after types were loaded or withdrawn. Only their components restart.
    pub async fn take_new_types(self: &Arc<Self>) -> Result<()> {
        let (editing, before) = (self.editing().await, self.flow());
        let draft = Draft { has_new_types: true, ..before.draft() };
        let after = self.commit(&editing, &Caller::with_every_right("extensions"), draft).await?;
        for item in after.held_up().filter(|it| before.get(it.id()).is_none_or(|was| was.problems() != it.problems())) {
            tracing::warn!(component = item.path(), "cannot run: {}", item.problems().join("; "));
        }
        Ok(())
    }

    pub(crate) fn flow(&self) -> Arc<Snapshot> {
        lock(&self.current).clone()
    }

    /// In a cluster, the flow is first brought up to date.
    pub(crate) async fn editing(self: &Arc<Self>) -> Editing {
        let editing = self.editing_as_it_is().await;
        if let Some(cluster) = &self.cluster {
            cluster.refresh(self, &editing).await;
        }
        editing
    }

    pub(crate) async fn editing_as_it_is(&self) -> Editing {
        Editing(self.editing.clone().lock_owned().await)
    }

    /// Checks a draft of the present flow, makes it durable, and runs it. Do not drop the future.
    pub(crate) async fn commit(self: &Arc<Self>, _: &Editing, caller: &Caller, draft: Draft) -> Result<Arc<Snapshot>> {
        let (next, plan) = self.prepare(draft, Some(caller.clone())).await?;
        match &self.cluster {
            Some(cluster) => cluster.commit(self, next, plan).await,
            None => self.install(next, plan).await,
        }
    }

    pub(crate) async fn prepare(self: &Arc<Self>, draft: Draft, caller: Option<Caller>) -> Result<(Snapshot, Plan)> {
        let (control, before) = (self.clone(), self.flow());
        off_thread(move || change::prepare(&control.setup, &control.vault, &before, draft, caller.as_ref())).await
    }

    pub(crate) async fn install(&self, mut next: Snapshot, plan: Plan) -> Result<Arc<Snapshot>> {
        self.engine.apply(plan).await?;
        next.attach(self.engine.layout());
        let next = Arc::new(next);
        *lock(&self.current) = next.clone();
        self.audit.record_version(&next.saved).await;
        Ok(next)
    }

    /// A draft that brings back an earlier version: the given one, or else the one before the last edit.
    pub(crate) async fn recall(self: &Arc<Self>, version: Option<u64>) -> Result<Draft> {
        let (control, now) = (self.clone(), self.flow());
        let wanted = version.or(now.saved.previous).ok_or_else(|| Refusal::conflict("There is no edit to undo."))?;
        let (saved, flow) = off_thread(move || Saved::recall(&control.setup.data, wanted, &control.vault)).await?;
        // What is still there keeps running or not as it does now, and what comes back does as it did.
        let mut draft = now.draft();
        draft.stopped.extend(saved.stopped.into_iter().filter(|id| now.get(id).is_none()));
        Ok(Draft { flow, undoing: version.is_none().then_some(saved.previous), ..draft })
    }

    /// The earlier versions that can be brought back, oldest first.
    pub(crate) async fn versions(&self) -> Vec<u64> {
        let (data, now) = (self.setup.data.clone(), self.flow().saved.flow_version);
        off_thread(move || Saved::versions(&data)).await.into_iter().filter(|version| *version < now).collect()
    }
}

impl Setup {
    pub(crate) fn environment(&self) -> Environment<'_> {
        Environment { registry: &self.registry, overrides: &self.overrides, key: None }
    }
}

impl Snapshot {
    fn with_file(&self, mut file: Flow, take: Option<Take>) -> Result<Draft> {
        file.identify();
        let (file_digest, own) = (digest(&write_yaml(&file)), digest(&self.saved.yaml));
        let (file_has_changed, is_edited) = (file_digest != self.saved.file_digest, own != self.saved.file_digest);
        let takes_file = match take {
            _ if self.saved.version == 0 => true,
            Some(take) => take == Take::File,
            None if file_has_changed && is_edited && file_digest != own => {
                return Err(Refusal::conflict(
                    "the file has changed, and so has the running flow, through the API; \
                     choose one with `--take file` or `--take running`",
                ));
            }
            None => file_has_changed,
        };
        if !takes_file && is_edited {
            tracing::info!("the flow has edits that the file lacks; `--take file` would drop them");
        }
        let draft = Draft { file_digest, ..self.draft() };
        Ok(if takes_file { Draft { flow: file, ..draft } } else { draft })
    }
}
