//! `penstock bundles`.

use crate::flow_file::FlowFile;
use crate::{Failure, Outcome};
use penstock_api::{Bundle, Registry};
use std::collections::BTreeSet;
use std::io::Write;
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Args {
    /// Print the smallest set of Cargo features that runs this flow
    #[arg(long = "for", value_name = "FLOW")]
    flow: Option<PathBuf>,
    /// List them as JSON, with their types and build details
    #[arg(long, conflicts_with = "flow")]
    json: bool,
}

pub fn run(args: Args, registry: &Registry) -> Outcome {
    let text = match args.flow {
        Some(flow) => features_for(&FlowFile { flow, parameters: vec![], sensitive_key: None }, registry)?,
        None if args.json => format!("{:#}", penstock_control::describe_bundles(registry)),
        None => Vec::from_iter(registry.all_bundles().map(line)).join("\n"),
    };
    Ok(writeln!(std::io::stdout(), "{text}")?)
}

fn line(bundle: &Bundle) -> String {
    let needs: String = bundle.depends_on.iter().map(|needed| format!(", needs {needed}")).collect();
    let (types, feature) = (bundle.components.len() + bundle.prioritizers.len(), bundle.feature());
    format!("{:32} {types:3} types, feature {feature}{needs}", bundle.to_string())
}

/// Components that are disabled need no bundle.
fn features_for(file: &FlowFile, registry: &Registry) -> Outcome<String> {
    let reading = penstock_flow::read(&file.read()?);
    let Some(flow) = reading.flow else { return Err(file.refuse(&reading.problems)) };
    let (mut bundles, mut features, mut unknown) = (vec![], BTreeSet::new(), BTreeSet::new());
    for group in flow.root.descendants() {
        for (_, extension, _) in group.extensions().filter(|(.., is_enabled)| *is_enabled) {
            let absent = registry.absent.iter().find(|(_, types)| types.contains(&extension.short_type()));
            match (extension.entry(registry).and_then(|entry| registry.home(entry)), absent) {
                (Some(bundle), _) => bundles.push(bundle),
                (None, Some((feature, _))) => drop(features.insert(*feature)),
                (None, None) => drop(unknown.insert(extension.short_type())),
            }
        }
        let prioritizers = group.connections.iter().flat_map(|connection| &connection.prioritizers);
        bundles.extend(prioritizers.filter_map(|name| Some(registry.prioritizer(name)?.0)));
    }
    if !unknown.is_empty() {
        let types = Vec::from_iter(unknown).join(", ");
        return Err(Failure::new(format_args!(
            "no one bundle is known to have {types}; `penstock validate` says more"
        )));
    }
    features.extend(bundles.iter().map(|bundle| bundle.feature()));
    bundles.iter().flat_map(|bundle| bundle.depends_on).for_each(|implied| _ = features.remove(implied.feature()));
    Ok(Vec::from_iter(features).join(","))
}
