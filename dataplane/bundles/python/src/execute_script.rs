use crate::crew::{Crew, Interpreter, Job, Limits};
use crate::installation;
use crate::validator::Validator;
use crate::values::{Given, Values};
use penstock_api::{Component, Context, DataSize, Driver, Dynamic, Fault, List, Relationship, Result};
use serde_json::json;
use std::io::Read;
use std::sync::Arc;
use std::time::Duration;

/// Runs a Python 3 script, which takes, makes and routes FlowFiles through a session.
///
/// A script that defines `onTrigger(context, session)` has the API of MiNiFi C++. Any other is run whole for each
/// trigger, with `session` and `context` as globals, like NiFi 1's Jython. If it raises an exception, the FlowFiles that
/// it took are penalized and stay queued. [Python](../python.md) has both APIs, and says how to port other languages.
#[derive(Component)]
#[component(
    nifi = "org.apache.nifi.processors.script.ExecuteScript",
    input = Allowed,
    placement = OneShard,
    check = Self::check,
    restricted = RunPrograms,
    dynamic_secrets
)]
pub struct ExecuteScript {
    /// Only `python`.
    #[property("Script Engine", was = ["Script Engine", "Script Language"], default = "python")]
    engine: String,
    /// The file of the script, which is read when a worker starts.
    #[property("Script File", expression = Environment)]
    file: Option<String>,
    /// The script itself, in place of a file.
    #[property("Script Body")]
    body: Option<String>,
    /// Directories and files of modules that it imports, separated by commas.
    #[property("Module Directory", expression = Environment)]
    modules: Option<List>,
    /// Packages for a virtual environment, one a line as pip names them. Without any it has the interpreter's own.
    #[property("Python Dependencies")]
    dependencies: Option<String>,
    /// How long one trigger may take before its worker is killed.
    #[property("Python Timeout", default = "5 min")]
    timeout: Duration,
    /// The resident memory at which a worker is killed.
    #[property("Python Memory Limit", default = "4 GB")]
    memory: DataSize,
    /// A property for the script.
    #[dynamic]
    values: Dynamic<Given>,
    /// `REL_SUCCESS`.
    success: Relationship,
    /// `REL_FAILURE`, and FlowFiles that kill a worker twice.
    failure: Relationship,
    /// `REL_ORIGINAL`.
    #[relationship(optional)]
    original: Relationship,
}

impl Driver for ExecuteScript {
    async fn run(&self, cx: &Context) -> Result<()> {
        let listed = self.dependencies.iter().flat_map(|text| text.lines()).map(str::trim);
        let listed = Vec::from_iter(listed.filter(|line| !line.is_empty()).map(str::to_owned));
        let routes = [("success", self.success), ("failure", self.failure), ("original", self.original)];
        let job = Job {
            interpreter: if listed.is_empty() {
                Interpreter::At(installation::interpreter())
            } else {
                Interpreter::With(listed)
            },
            code: ("script", json!({ "file": filled(&self.file), "body": self.body, "modules": self.modules() })),
            values: Values(self.values.iter().map(|(name, given)| (name.clone(), Some(given.clone()))).collect()),
            relationships: routes.map(|(name, to)| (name.into(), to)).into(),
            limits: Limits { timeout: self.timeout, memory: self.memory },
            records: None,
        };
        Crew(Arc::new(job)).run(cx).await
    }
}

impl ExecuteScript {
    fn check(&mut self) -> Result<(), Fault> {
        const MAX_SCRIPT_BYTES: u64 = 8 << 20;
        if !["python", "jython"].contains(&&*self.engine.trim().to_lowercase()) {
            return Err(Fault::unsupported(format_args!(
                "there is no `{}` engine, only `python`. Port the script: `session`, `REL_SUCCESS`, `log` and the \
                 session's methods keep their names, and callbacks become functions. docs/python.md has an example",
                self.engine
            )));
        }
        let mut script = vec![];
        match (filled(&self.file), filled(&self.body)) {
            (None, Some(body)) => script.extend(body.bytes()),
            (Some(path), None) => {
                let is_file = std::fs::metadata(path).map(|it| it.is_file() && it.len() <= MAX_SCRIPT_BYTES);
                let read = is_file.and_then(|is_file| match is_file {
                    true => std::fs::File::open(path)?.read_to_end(&mut script),
                    false => Err(std::io::Error::other("it is no file of at most 8 MB")),
                });
                read.map_err(|error| Fault::environment(format_args!("cannot read `{path}`: {error}")))?;
            }
            _ => return Err(Fault::invalid("set either `Script File` or `Script Body`")),
        }
        if let Some(class) = String::from_utf8_lossy(&script).lines().find_map(java_import) {
            let advice = "there is no JVM; use Python's own library, as docs/python.md shows";
            return Err(Fault::unsupported(format_args!("the script imports `{class}`, and {advice}")));
        }
        for (name, given) in &self.values {
            given.expr.clone().map_err(|fault| given.discreet(fault).context(format_args!("`{name}`")))?;
        }
        self.modules().iter().try_for_each(|path| Validator::ExistingPath.check(path))
    }

    fn modules(&self) -> &[String] {
        self.modules.as_ref().map_or(&[], |list| &list.0)
    }
}

fn filled(text: &Option<String>) -> Option<&str> {
    text.as_deref().filter(|text| !text.trim().is_empty())
}

/// The first Java class that a line imports, of those for which `jython.py` has no stand-in.
fn java_import(line: &str) -> Option<String> {
    const PROVIDED: [(&str, &[&str]); 5] = [
        ("org.apache.nifi.processor.io", &["StreamCallback", "InputStreamCallback", "OutputStreamCallback"]),
        ("org.apache.nifi.components.state", &["Scope"]),
        ("org.apache.commons.io", &["IOUtils"]),
        ("java.nio.charset", &["StandardCharsets"]),
        ("java.io", &[]),
    ];
    let (keyword, rest) = line.split(['#', ';']).next()?.trim().split_once(' ')?;
    let (package, names) = match keyword {
        "from" => rest.split_once(" import ").map(|(package, names)| (format!("{}.", package.trim()), names))?,
        "import" => (String::new(), rest),
        _ => return None,
    };
    let is_provided = |name: &str| {
        let (package, class) = name.rsplit_once('.').unwrap_or_default();
        PROVIDED.iter().any(|it| it.0 == name || it.0 == package && (class == "*" || it.1.contains(&class)))
    };
    let names = names.split([',', '(', ')']).filter_map(|name| name.split_whitespace().next());
    let is_java = |name: &str| ["java.", "javax.", "org.apache.", "org.python."].iter().any(|it| name.starts_with(it));
    names.map(|name| format!("{package}{name}")).find(|name| is_java(name) && !is_provided(name))
}
