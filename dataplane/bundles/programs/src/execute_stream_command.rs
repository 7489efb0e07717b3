use crate::arguments::Delimiter;
use crate::program::{Launch, Launcher, Output, Pipes, Program};
use futures_lite::future::or;
use penstock_api::{
    Attribute, Choice, Component, Content, Context, Dynamic, Error, Expr, Fault, FlowFile, Key, Processor, Property,
    Relationship, Result, Source, ValueSpec,
};
use std::num::NonZero;
use std::time::Duration;
use tokio::io::AsyncWriteExt;
use tokio::process::ChildStdin;

/// Runs a program for each FlowFile, with the content as its input, and makes a FlowFile of its output.
///
/// Content of any size streams both ways. No shell is involved. If the program cannot be started, the FlowFile is
/// penalized and stays queued. A program that still runs two seconds after a stop is killed, with whatever it has
/// started, and runs again at the next start.
#[derive(Component)]
#[component(
    nifi = "org.apache.nifi.processors.standard.ExecuteStreamCommand",
    calls_out,
    check = Self::prepare,
    restricted = RunPrograms,
    dynamic_secrets
)]
pub struct ExecuteStreamCommand {
    /// Where the program runs. It is made if it is missing.
    #[property("Working Directory")]
    directory: Option<Expr>,
    /// The program: a path, or a name on the `PATH`.
    #[property("Command Path")]
    path: Expr,
    /// Where its arguments come from.
    #[property("Command Arguments Strategy", was = "argumentsStrategy", default = "Command Arguments Property")]
    strategy: Strategy,
    /// The arguments. They are split after expressions are evaluated, so an attribute's value can become several.
    #[property("Command Arguments", when = strategy == Strategy::Text)]
    arguments: Option<Expr>,
    /// The character between arguments. Tabs and line ends divide them too, and double quotes keep one together.
    #[property("Argument Delimiter", default = ";", when = strategy == Strategy::Text)]
    delimiter: Delimiter,
    /// Whether the program's input is empty.
    #[property("Ignore STDIN", default = "false")]
    ignores_content: bool,
    /// An attribute of the original for the output, in place of a new FlowFile.
    #[property("Output Destination Attribute")]
    destination: Option<String>,
    /// How many bytes of output that attribute keeps.
    #[property("Max Attribute Length", default = "256")]
    max_bytes: NonZero<usize>,
    /// The value of `mime.type`, if the output is a FlowFile.
    #[property("Output MIME Type")]
    mime_type: Option<String>,
    /// An environment variable, or with a name such as `command.argument.1`, exactly one argument.
    #[dynamic]
    extras: Dynamic<Extra>,
    /// Every FlowFile for which the program ran.
    original: Relationship,
    /// The output of a program that exited with 0.
    #[relationship("output stream", when = destination.is_none())]
    output: Relationship,
    /// The output of any other. It is penalized.
    #[relationship("nonzero status", when = destination.is_none())]
    nonzero: Relationship,
    /// The program.
    #[writes("execution.command")]
    command: Attribute,
    /// Its arguments. A numbered one that is sensitive, or refers to a parameter, is masked.
    #[writes("execution.command.args")]
    command_arguments: Attribute,
    /// Its exit status, or 128 and the number of the signal that ended it.
    #[writes("execution.status")]
    status: Attribute,
    /// The first 4,000 bytes of its standard error.
    #[writes("execution.error")]
    error: Attribute,
    #[state]
    numbered: Vec<(Expr, bool)>,
    #[state]
    launcher: Launcher,
}

#[derive(Choice, Clone, Copy, PartialEq)]
enum Strategy {
    /// From `Command Arguments`.
    #[choice("Command Arguments Property")]
    Text,
    /// From the numbered properties, in order. Use this if a sender controls the values.
    #[choice("Dynamic Property Arguments")]
    Numbered,
}

/// A value that is plain text in the environment, and an expression as an argument.
struct Extra {
    text: String,
    argument: Result<Expr, Fault>,
    is_masked: bool,
}

impl Property for Extra {
    const VALUE: ValueSpec = <Expr>::VALUE;

    fn parse(source: &Source<'_>) -> Result<Extra, Fault> {
        // A parameter may be a secret, and attributes are kept in provenance.
        let argument = Expr::parse(source);
        let is_masked = source.is_secret() || argument.as_ref().is_ok_and(|expr: &Expr| expr.source().contains("#{"));
        Ok(Extra { text: source.text.into(), argument, is_masked })
    }
}

impl Processor for ExecuteStreamCommand {
    async fn process(&self, file: &mut FlowFile, cx: &Context) -> Result<Relationship> {
        const GRACE: Duration = Duration::from_secs(2);
        const MAX_ERROR_BYTES: usize = 4000;
        let (path, (arguments, shown)) = (self.path.eval(file)?, self.arguments_of(file)?);
        let environment = self.extras.iter().map(|(name, extra)| (name.clone(), extra.text.clone())).collect();
        let directory = self.directory.as_ref().map(|directory| directory.eval(file)).transpose()?;
        let launch = Launch { path: path.clone(), arguments, environment, directory, merges_errors: false };
        let (mut program, Pipes { input, output, mut errors }) = self.launcher.launch(cx, launch).await?;

        let fed = if self.ignores_content { Content::default() } else { file.content().clone() };
        let ended = or(self.collect(cx, output, &mut program), async {
            feed(cx, &fed, input).await?;
            std::future::pending().await
        });
        let ended = or(ended, async {
            cx.stopped().await;
            cx.sleep(GRACE).await;
            Err(Error::retry(format_args!("`{path}` was killed, since its processor is stopping")))
        });
        let mut complaint = vec![];
        let ended = errors.during(ended, |bytes| keep(&mut complaint, bytes, MAX_ERROR_BYTES)).await;
        let (status, content, start) = match ended {
            Ok(ended) => ended,
            Err(error) => {
                program.kill().await;
                return Err(error);
            }
        };
        self.launcher.retire(program);

        let complaint = String::from_utf8_lossy(&complaint);
        if status != 0 {
            cx.error(format_args!("FlowFile {}: `{path}` exited with {status}: {complaint:?}", file.uuid()));
        }
        self.destination.iter().for_each(|name| _ = file.set(name, String::from_utf8_lossy(&start)));
        file.set(self.command, path).set_number(self.status, status).set(self.error, complaint);
        shown.into_iter().for_each(|shown| _ = file.set(self.command_arguments, shown));
        if self.destination.is_none() {
            self.mime_type.iter().for_each(|mime_type| _ = file.set(Key::MIME_TYPE, mime_type));
            match status {
                0 => file.child(self.output, content).await?,
                _ => file.child(self.nonzero, content).await?.penalize(),
            };
        }
        Ok(self.original)
    }
}

impl ExecuteStreamCommand {
    fn prepare(&mut self) -> Result<(), Fault> {
        let mut numbered = vec![];
        for (name, extra) in self.extras.iter().filter(|_| self.strategy == Strategy::Numbered) {
            if let Some(number) = name.strip_prefix("command.argument.").and_then(|number| number.parse::<u64>().ok()) {
                let named = |fault: Fault| fault.context(format_args!("`{name}`"));
                numbered.push((number, (extra.argument.clone().map_err(named)?, extra.is_masked)));
            }
        }
        numbered.sort_by_key(|(number, _)| *number);
        self.numbered = numbered.into_iter().map(|(_, expr)| expr).collect();
        Ok(())
    }

    /// The arguments, and what the attribute says of them.
    fn arguments_of(&self, file: &FlowFile) -> Result<(Vec<String>, Option<String>)> {
        if self.strategy == Strategy::Text {
            let text = self.arguments.as_ref().map(|arguments| arguments.eval(file)).transpose()?;
            let filled = text.as_deref().filter(|text| !text.trim().is_empty());
            return Ok((filled.map(|text| self.delimiter.split(text)).unwrap_or_default(), text));
        }
        let arguments = self.numbered.iter().map(|argument| argument.0.eval(file)).collect::<Result<Vec<_>>>()?;
        let pairs = self.numbered.iter().zip(&arguments);
        let shown: Vec<&str> = pairs.map(|((_, is_masked), text)| if *is_masked { "********" } else { text }).collect();
        let shown = shown.join("\t").trim().to_owned();
        Ok((arguments, Some(shown)))
    }

    /// The exit status, and the output as content or its start for an attribute.
    async fn collect(
        &self,
        cx: &Context,
        mut output: Output,
        program: &mut Program,
    ) -> Result<(i32, Content, Vec<u8>)> {
        let (mut writer, mut start) = (cx.writer(), vec![]);
        while let Some(bytes) = output.next().await? {
            match self.destination {
                Some(_) => keep(&mut start, bytes, self.max_bytes.get()),
                None => writer.write(bytes).await?,
            }
            cx.breathe().await;
        }
        Ok((program.status().await?, writer.finish().await?, start))
    }
}

/// Writes content and closes the pipe. A program may stop reading early.
async fn feed(cx: &Context, content: &Content, mut input: ChildStdin) -> Result<()> {
    let mut reader = content.reader();
    while let Some(bytes) = reader.next().await? {
        if input.write_all(&bytes).await.is_err() {
            break;
        }
        cx.breathe().await;
    }
    Ok(())
}

fn keep(kept: &mut Vec<u8>, bytes: &[u8], most: usize) {
    kept.extend_from_slice(&bytes[..bytes.len().min(most - kept.len())]);
}
