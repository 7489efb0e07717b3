//! `penstock run`.

use crate::flow_file::FlowFile;
use crate::settings::Settings;
use crate::{Failure, Outcome, logging};
use penstock_api::Registry;
use penstock_control::{Caller, Control, Setup, Take};
use penstock_engine::{Engine, Orphans};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};
use tokio::signal::unix::{Signal, SignalKind, signal};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    file: FlowFile,
    #[command(flatten)]
    settings: Settings,
    /// Drop the queued FlowFiles of connections that the flow no longer has
    #[arg(long)]
    discard_orphans: bool,
    /// Which to run if the file has changed, and the flow has also been edited through the API
    #[arg(long)]
    take: Option<Choice>,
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
    logging::start(settings.log_level.unwrap_or_default().into(), settings.log_format.unwrap_or_default());
    let compiled = args.file.compile(&args.file.read()?, registry);
    if compiled.plan.is_none() {
        return Err(args.file.refuse(&compiled.problems));
    }
    compiled.notes.iter().for_each(|note| tracing::info!("{}", args.file.describe(note, "note")));
    // Each connection is a descriptor. If this fails, the listeners say so when they run out.
    let most = getrlimit(Resource::Nofile).maximum;
    let _ = setrlimit(Resource::Nofile, Rlimit { current: most, maximum: most });

    let grace = settings.grace.map_or(Duration::from_secs(10), |grace| grace.0);
    let types = registry.clone();
    let setup = Setup {
        registry: registry.clone(),
        overrides: args.file.parameters.clone(),
        site: settings.site.load()?,
        data: config.volumes[0].path.clone(),
        secrets_key: settings.secrets_key.clone(),
        take: args.take.map(Take::from),
        orphans: if args.discard_orphans { Orphans::Discard } else { Orphans::Refuse },
        grace,
        read_file: Box::new(move || args.file.load(&types)),
    };
    let health = settings.health.map_or(Some(SocketAddr::from(([127, 0, 0, 1], 52020))), |endpoint| endpoint.0.0);
    let api = settings.api.and_then(|endpoint| endpoint.0.0);
    // Changes are compiled on the blocking pool, and expressions nest as deeply there as on the main thread.
    tokio::runtime::Builder::new_current_thread().thread_stack_size(16 << 20).enable_all().build()?.block_on(async {
        let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
        let mut stop_signal = async || tokio::select! { _ = terminate.recv() => {}, _ = interrupt.recv() => {} };
        let hangups = signal(SignalKind::hangup())?;
        let (control, running) = Control::start(config, compiled, setup)?;
        if let Err(error) = penstock_control::serve_socket(control.clone()) {
            tracing::warn!("cannot make the control socket, so `penstock status` and its like will not work: {error}");
        }
        tokio::spawn(reload_on(hangups, control.clone()));
        let taken = |flag, address, error| Failure::new(format_args!("cannot listen on {address}: {error}; choose another with {flag}"));
        if let Some(address) = health {
            penstock_control::serve_health(address, control.clone()).await.map_err(|error| taken("--health", address, error))?;
        }
        if let Some(address) = api {
            penstock_control::serve_api(address, control.clone()).await.map_err(|error| taken("--api", address, error))?;
        }
        tokio::spawn(announce(running.engine.clone(), began));
        tokio::select! {
            outcome = running.finished() => return Ok(outcome?),
            () = stop_signal() => tracing::info!("stopping"),
        }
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
    })
}

async fn reload_on(mut signals: Signal, control: Arc<Control>) {
    while signals.recv().await.is_some() {
        match control.reload(&Caller::with_every_right("SIGHUP"), None).await {
            Ok(changed) => tracing::info!(changed, "reloaded"),
            Err(refusal) => tracing::error!("the flow stays as it was: {refusal}"),
        }
    }
}

async fn announce(engine: Arc<Engine>, began: Instant) {
    while !engine.health().is_ready {
        tokio::time::sleep((began.elapsed() / 10).clamp(Duration::from_millis(2), Duration::from_secs(1))).await;
    }
    let layout = engine.layout();
    let queued: u64 = (0..layout.plan.connections.len()).map(|place| layout.queue(place).count).sum();
    let (flow, shards) = (&layout.plan.name, engine.node().shards());
    tracing::info!(flow, shards, queued, "ready after {} ms", began.elapsed().as_millis());
}
