//! `penstock run`.

use crate::flow_file::FlowFile;
use crate::lifecycle::{Presence, Supervised};
use crate::settings::Settings;
use crate::{Failure, Outcome, access, logging, stateless};
use penstock_api::Registry;
use penstock_control::{Caller, Control, Setup, Take};
use penstock_engine::{Engine, Orphans};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use std::sync::Arc;
use std::time::{Duration, Instant};
use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio::sync::Notify;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    file: FlowFile,
    #[command(flatten)]
    pub settings: Settings,
    /// Drop the queued FlowFiles of connections that the flow no longer has
    #[arg(long)]
    discard_orphans: bool,
    /// Which to run if the file has changed, and the flow has also been edited through the API
    #[arg(long)]
    take: Option<Choice>,
    /// Run the whole flow as one stateless group, with no data directory
    #[arg(long, conflicts_with_all = ["take", "discard_orphans"])]
    pub stateless: bool,
}

#[derive(clap::ValueEnum, Clone, Copy)]
pub enum Choice {
    File,
    Running,
}

impl From<Choice> for Take {
    fn from(choice: Choice) -> Take {
        [Take::File, Take::Running][choice as usize]
    }
}

pub fn run(args: Args, registry: &Registry) -> Outcome {
    let (began, settings) = (Instant::now(), args.settings.complete()?);
    let config = settings.storage()?;
    logging::start_for(&settings, settings.supervised.is_some())?;
    let registry = &registry.clone().with_extensions(&settings.extensions).map_err(Failure::usage)?;
    let new_types = Arc::new(Notify::new());
    if let Some(loader) = registry.loader.as_ref().filter(|_| !args.stateless) {
        let new_types = new_types.clone();
        loader.watch(Box::new(move || new_types.notify_one()));
    }
    let compiled = args.file.compile(&args.file.read()?, registry);
    if compiled.plan.is_none() {
        return Err(args.file.refuse(&compiled.problems));
    }
    compiled.notes.iter().for_each(|note| tracing::info!("{}", args.file.describe(note, "note")));
    // Each connection is a descriptor. If this fails, the listeners say so when they run out.
    let most = getrlimit(Resource::Nofile).maximum;
    let _ = setrlimit(Resource::Nofile, Rlimit { current: most, maximum: most });

    if args.stateless && settings.membership.is_given() {
        return Err(Failure::usage("a node without a data directory cannot join a cluster"));
    } else if args.stateless {
        return stateless::command::run(&args.file, compiled.flow.expect("it has a plan"), &settings, registry);
    }
    let (grace, data, types) = (settings.grace(), settings.first_volume()?, registry.clone());
    let api = access::Api::open(&settings)?;
    // No one is there to agree when the supervisor starts a node again.
    let may_discard = settings.supervised != Some(Supervised::Again);
    let site = settings.site.load()?;
    let setup = Setup {
        registry: registry.clone(),
        overrides: args.file.parameters.clone(),
        cluster: settings.membership.load(&settings, &site, config.shards)?,
        site,
        data: data.clone(),
        secrets_key: settings.secrets_key.clone(),
        tenants: settings.access.tenants(&data)?,
        flow_registry: settings.flow_registry.clone(),
        take: args.take.map(Take::from).filter(|take| may_discard || *take != Take::File),
        orphans: if args.discard_orphans && may_discard { Orphans::Discard } else { Orphans::Refuse },
        grace,
        read_file: Box::new(move || args.file.load(&types)),
    };
    let health = settings.health_address();
    // Changes are compiled on the blocking pool, and expressions nest as deeply there as on the main thread.
    let runtime = tokio::runtime::Builder::new_current_thread().thread_stack_size(16 << 20).enable_all().build()?;
    let outcome = runtime.block_on(async {
        let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
        let mut stop_signal = async || tokio::select! { _ = terminate.recv() => {}, _ = interrupt.recv() => {} };
        let hangups = signal(SignalKind::hangup())?;
        let (control, running) = Control::start(config, compiled, setup)?;
        if let Err(error) = penstock_control::serve_socket(control.clone()) {
            tracing::warn!("cannot make the control socket, so `penstock status` and its like will not work: {error}");
        }
        tokio::spawn(reload_on(hangups, control.clone()));
        tokio::spawn(take_new_types_on(new_types, control.clone()));
        let presence = Arc::new(Presence::claim(&data, &settings));
        if let Some(address) = health {
            penstock_control::serve_health(address, control.clone()).await.map_err(|error| Failure::taken("--health", address, error))?;
        }
        penstock_control::serve_cluster(control.clone()).await.map_err(|error| Failure::new(format_args!("cannot listen at --cluster: {error}")))?;
        if let Some(api) = api {
            api.serve(control.clone(), &presence).await?;
        }
        tokio::spawn(announce(running.engine.clone(), began, presence.clone()));
        tokio::select! {
            outcome = running.finished() => return Ok(outcome?),
            () = stop_signal() => tracing::info!("stopping"),
        }
        presence.stopping();
        control.leave_cluster().await;
        running.engine.stop();
        // A component that blocks its shard cannot be waited out. What was acknowledged is durable either way.
        let second_signal = async {
            // `timeout` and some service managers signal the process and then its group.
            let first_at = Instant::now();
            while first_at.elapsed() < Duration::from_millis(200) {
                stop_signal().await;
            }
        };
        tokio::select! {
            outcome = running.finished() => outcome?,
            () = second_signal => return Err(Failure::new("stopped at once by a second signal")),
            () = tokio::time::sleep(2 * grace + Duration::from_secs(1)) => return Err(Failure::new("a shard did not stop in time")),
        }
        tracing::info!("stopped");
        Ok(())
    });
    // Dropping it would wait for ever on a file that does not answer.
    runtime.shutdown_timeout(Duration::from_secs(1));
    outcome
}

async fn reload_on(mut signals: Signal, control: Arc<Control>) {
    while signals.recv().await.is_some() {
        match control.reload(&Caller::with_every_right("SIGHUP"), None).await {
            Ok(changed) => tracing::info!(changed, "reloaded"),
            Err(refusal) => tracing::error!("the flow stays as it was: {refusal}"),
        }
    }
}

async fn take_new_types_on(changes: Arc<Notify>, control: Arc<Control>) {
    loop {
        changes.notified().await;
        if let Err(refusal) = control.take_new_types().await {
            tracing::error!("the flow goes on with its extensions as they were: {refusal}");
        }
    }
}

async fn announce(engine: Arc<Engine>, began: Instant, presence: Arc<Presence>) {
    let mut told = String::new();
    while let Some(health) = Some(engine.health()).filter(|health| !health.is_ready) {
        let cause = health.failing.first().map(|(component, cause)| format!("{component}: {cause}"));
        // A component is not failing while it tries again.
        if let Some(cause) = cause.filter(|cause| *cause != told) {
            presence.held_up_by(&cause);
            told = cause;
        }
        tokio::time::sleep((began.elapsed() / 10).clamp(Duration::from_millis(2), Duration::from_secs(1))).await;
    }
    let layout = engine.layout();
    let queued: u64 = (0..layout.plan.connections.len()).map(|place| layout.queue(place).count).sum();
    let (flow, shards) = (&layout.plan.name, engine.node().shards());
    tracing::info!(flow, shards, queued, "ready after {} ms", began.elapsed().as_millis());
    presence.ready();
}
