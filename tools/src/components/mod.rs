//! `penstock components`: the reference, made from the components' own declarations.

mod page;
mod schema;

use crate::{Failure, Outcome};
use penstock_api::{Registry, did_you_mean};
use std::io::Write;
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Args {
    /// A type to describe
    name: Option<String>,
    /// Write the JSON Schema of flow YAML, for editors
    #[arg(long, conflicts_with = "name")]
    schema: bool,
    /// Write every page, an index and the schema into a directory
    #[arg(long, value_name = "DIR", conflicts_with_all = ["name", "schema"])]
    write: Option<PathBuf>,
}

pub fn run(args: &Args, registry: &Registry) -> Outcome {
    if let Some(directory) = &args.write {
        let pages = registry.entries().map(|entry| (format!("{}.md", entry.spec.name), page::describe(entry)));
        let others =
            [("README.md".into(), page::index(registry)), ("flow.schema.json".into(), schema::write(registry))];
        let write = |(name, text): (String, String)| std::fs::write(directory.join(name), text);
        let written = std::fs::create_dir_all(directory).and_then(|()| pages.chain(others).try_for_each(write));
        return written.map_err(|error| Failure::new(format_args!("cannot write in {}: {error}", directory.display())));
    }
    let text = match &args.name {
        Some(name) => registry.find(name).map(page::describe).ok_or_else(|| {
            Failure::new(format_args!(
                "there is no type `{name}`{}",
                did_you_mean(name, registry.entries().map(|entry| entry.spec.name))
            ))
        })?,
        None if args.schema => schema::write(registry),
        None => page::list(registry),
    };
    Ok(std::io::stdout().write_all(text.as_bytes())?)
}

/// The types that a bundle would add, read from the index of a build that has it.
pub fn absent_bundle(feature: &'static str, index: &'static str) -> (&'static str, Vec<&'static str>) {
    let section = index.split("\n## ").find(|section| section.lines().next() == Some(feature)).unwrap_or_default();
    (feature, section.lines().filter_map(|line| line.strip_prefix("| [")?.split(']').next()).collect())
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_index_tells_what_an_absent_bundle_has() {
        let index = "# Components\n\n## a\n\n| [X](X.md) | x |\n\n## b\n\n| Type | Does |\n| [Y](Y.md) | y |\n| [Z](Z.md) | z |\n";
        assert_eq!(super::absent_bundle("b", index).1, ["Y", "Z"]);
    }
}
