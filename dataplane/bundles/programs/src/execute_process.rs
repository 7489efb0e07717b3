use crate::arguments::Delimiter;
use crate::program::{Launch, Launcher, Output, Pipes};
use penstock_api::{Attribute, Component, Context, Driver, Dynamic, Event, Key, Relationship, Result, Writer};
use std::time::Duration;

/// Runs a program on a schedule, and makes a FlowFile of its output, or one for each stretch of time.
///
/// One runs at a time, and no shell is involved. Empty output makes no FlowFile. A stop kills the program, with whatever
/// it has started. Output that is not yet in a FlowFile is lost in a crash.
#[derive(Component)]
#[component(
    nifi = "org.apache.nifi.processors.standard.ExecuteProcess",
    input = Forbidden,
    placement = OneShard,
    restricted = RunPrograms,
    dynamic_secrets
)]
pub struct ExecuteProcess {
    /// The program: a path, or a name on the `PATH`.
    #[property("Command", expression = Environment)]
    path: String,
    /// Its arguments.
    #[property("Command Arguments", expression = Environment)]
    arguments: Option<String>,
    /// For a program that keeps running: how long each FlowFile gathers lines. Their ends become `\n`, and one of over
    /// 1 MB may be divided between FlowFiles.
    #[property("Batch Duration")]
    batch: Option<Duration>,
    /// Whether standard error is part of the output. Otherwise its lines are warnings.
    #[property("Redirect Error Stream", default = "false")]
    merges_errors: bool,
    /// Where the program runs. It is made if it is missing.
    #[property("Working Directory", expression = Environment)]
    directory: Option<String>,
    /// The character between arguments. Tabs and line ends divide them too, and double quotes keep one together.
    #[property("Argument Delimiter", default = " ")]
    delimiter: Delimiter,
    /// The value of `mime.type`, unless there is a `Batch Duration`.
    #[property("MIME Type", was = ["Output MIME type", "Output MIME Type"])]
    mime_type: Option<String>,
    /// An environment variable.
    #[dynamic]
    environment: Dynamic<String>,
    /// The output.
    success: Relationship,
    /// The program.
    #[writes("command")]
    command: Attribute,
    /// Its arguments, if it has any.
    #[writes("command.arguments")]
    command_arguments: Attribute,
}

impl Driver for ExecuteProcess {
    async fn run(&self, cx: &Context) -> Result<()> {
        let launcher = Launcher::default();
        while cx.scheduled().await {
            // The input stays open and silent.
            let (mut program, Pipes { input: _input, mut output, mut errors }) =
                match launcher.launch(cx, self.launch()).await {
                    Ok(started) => started,
                    Err(error) => {
                        cx.error(error);
                        cx.back_off();
                        continue;
                    }
                };
            let work = async {
                match self.batch.filter(|batch| !batch.is_zero()) {
                    Some(batch) => self.emit_batches(cx, &mut output, batch).await?,
                    None => self.emit_whole(cx, &mut output).await?,
                }
                Result::<_>::Ok(cx.unless_stopped(program.status()).await.transpose()?)
            };
            let warn = |bytes: &[u8]| {
                String::from_utf8_lossy(bytes)
                    .split(['\n', '\r'])
                    .filter(|line| !line.is_empty())
                    .for_each(|line| cx.warn(line))
            };
            match errors.during(work, warn).await? {
                Some(_) => launcher.retire(program),
                None => program.kill().await,
            }
        }
        Ok(())
    }
}

impl ExecuteProcess {
    fn launch(&self) -> Launch {
        Launch {
            path: self.path.clone(),
            arguments: self.filled_arguments().map(|text| self.delimiter.split(text)).unwrap_or_default(),
            environment: self.environment.clone(),
            directory: self.directory.clone(),
            merges_errors: self.merges_errors,
        }
    }

    fn filled_arguments(&self) -> Option<&str> {
        self.arguments.as_deref().filter(|text| !text.is_empty())
    }

    /// Output that a stop cuts short is dropped.
    async fn emit_whole(&self, cx: &Context, output: &mut Output) -> Result<()> {
        let mut writer = cx.writer();
        while !cx.is_stopping() {
            match cx.unless_stopped(output.next()).await.transpose()? {
                Some(Some(bytes)) => writer.write(bytes).await?,
                Some(None) => return self.emit(cx, writer, self.mime_type.as_deref()).await,
                None => {}
            }
            cx.breathe().await;
        }
        Ok(())
    }

    /// Between batches, under a schedule or back pressure, the program waits for its pipe.
    async fn emit_batches(&self, cx: &Context, output: &mut Output, batch: Duration) -> Result<()> {
        let mut lines = Lines::default();
        loop {
            let (mut writer, end, mut has_ended) = (cx.writer(), cx.now() + batch, false);
            while !has_ended && !cx.is_stopping() && cx.now() < end {
                let next = cx.within(end.saturating_sub(cx.now()), output.next());
                let Some(bytes) = cx.unless_stopped(next).await.flatten().transpose()? else { break };
                has_ended = bytes.is_none();
                writer.write(&lines.whole(bytes)).await?;
                cx.breathe().await;
            }
            self.emit(cx, writer, None).await?;
            if has_ended {
                cx.back_off_for(end.saturating_sub(cx.now()));
            }
            if has_ended || !cx.scheduled().await {
                return Ok(());
            }
        }
    }

    async fn emit(&self, cx: &Context, writer: Writer, mime_type: Option<&str>) -> Result<()> {
        if writer.size() == 0 {
            return Ok(());
        }
        // There was room when the run began, and what has been read is stored even after a stop.
        let (content, mut session) = (writer.finish().await?, cx.session());
        let (mut file, launch) = (session.create(content), self.launch());
        file.set(self.command, &self.path);
        for (key, value) in [(self.command_arguments, self.filled_arguments()), (Key::MIME_TYPE, mime_type)] {
            value.into_iter().for_each(|value| _ = file.set(key, value));
        }
        file.report(
            Event::Create,
            format!("Created from command: {}", [vec![launch.path], launch.arguments].concat().join(" ")),
        );
        session.route(file, self.success);
        session.commit().await.map(drop)
    }
}

/// Keeps back the line that has not ended yet.
#[derive(Default)]
struct Lines {
    open: Vec<u8>,
    is_after_return: bool,
}

impl Lines {
    /// The lines that these bytes complete, each ending in a line feed. `None` is the end of the output.
    fn whole(&mut self, bytes: Option<&[u8]>) -> Vec<u8> {
        const MAX_OPEN_BYTES: usize = 1 << 20;
        let mut ended = 0;
        for &byte in bytes.unwrap_or(if self.open.is_empty() { b"" } else { b"\n" }) {
            match (byte, std::mem::replace(&mut self.is_after_return, byte == b'\r')) {
                (b'\n', true) => {}
                (b'\n' | b'\r', _) => {
                    self.open.push(b'\n');
                    ended = self.open.len();
                }
                _ => self.open.push(byte),
            }
        }
        let length = if self.open.len() - ended > MAX_OPEN_BYTES { self.open.len() } else { ended };
        self.open.drain(..length).collect()
    }
}
