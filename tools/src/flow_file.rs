//! Loading the flow that a subcommand is given, and showing its problems.

use crate::{Failure, Outcome, name_and_value};
use penstock_api::Registry;
use penstock_flow::{Compiled, Environment, Flow, MAX_FILE_BYTES, Problem, compile};
use std::io::Read;
use std::path::PathBuf;

#[derive(clap::Args, Clone)]
pub struct FlowFile {
    /// Penstock's YAML, or one of NiFi's or MiNiFi's files
    pub flow: PathBuf,
    /// Set a parameter
    #[arg(long = "param", value_name = "NAME=VALUE", value_parser = name_and_value)]
    pub parameters: Vec<(String, String)>,
    /// NiFi's nifi.sensitive.props.key, for the encrypted values in its files
    #[arg(long, env = "PENSTOCK_SENSITIVE_KEY", hide_env_values = true, value_name = "KEY")]
    pub sensitive_key: Option<String>,
}

impl FlowFile {
    /// One byte past the limit is enough for the reader to refuse it.
    pub fn read(&self) -> Outcome<Vec<u8>> {
        let mut bytes = vec![];
        let read = std::fs::File::open(&self.flow)
            .and_then(|file| file.take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut bytes));
        read.map(|_| bytes).map_err(|error| Failure::new(format_args!("cannot read {}: {error}", self.flow.display())))
    }

    /// It first loads the extensions that the flow names.
    pub fn compile(&self, bytes: &[u8], registry: &Registry) -> Compiled {
        if let Some(loader) = &registry.loader {
            let mut names = std::collections::HashSet::new();
            for group in penstock_flow::read(bytes).flow.iter().flat_map(|flow| flow.root.descendants()) {
                names.extend(group.extensions().filter(|it| it.2).map(|it| it.1.short_type().to_owned()));
            }
            loader.load(Box::new(move |name| names.contains(name)));
        }
        compile(bytes, Environment { registry, overrides: &self.parameters, key: self.sensitive_key.as_deref() })
    }

    /// For a reload, whose problems go to whoever asked for it.
    pub fn load(&self, registry: &Registry) -> Result<Flow, String> {
        let compiled = self.compile(&self.read().map_err(|failure| failure.message)?, registry);
        let lines = compiled.problems.iter().map(|problem| self.describe(problem, problem.kind.as_str()));
        compiled.flow.ok_or_else(|| Vec::from_iter(lines).join("\n"))
    }

    /// In the form that editors jump to.
    pub fn describe(&self, problem: &Problem, label: &str) -> String {
        let at = problem.at.map(|at| format!(":{at}")).unwrap_or_default();
        format!("{}{at}: {label}: {}: {}", self.flow.display(), problem.component, problem.message)
    }

    /// Prints the problems, and gives the failure that they amount to.
    pub fn refuse(&self, problems: &[Problem]) -> Failure {
        problems.iter().for_each(|problem| eprintln!("{}", self.describe(problem, problem.kind.as_str())));
        let plural = if problems.len() == 1 { "" } else { "s" };
        Failure::new(format_args!("{} has {} problem{plural}", self.flow.display(), problems.len()))
    }
}
