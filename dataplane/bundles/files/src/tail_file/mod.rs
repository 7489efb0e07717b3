mod framing;
mod mark;
mod rolling;
mod tail;
mod tracker;

use crate::details;
use framing::{Delimiter, Framing};
use penstock_api::{
    Attribute, Choice, Component, Context, DataSize, Driver, Fault, FromText, Origin, Pattern, Relationship, Result,
    Session,
};
use rolling::RollingPattern;
use std::path::PathBuf;
use std::time::Duration;
use tracker::{Files, Piece, Rules, Start, Tracker};

/// Follows files as lines are added to them, across rotation, truncation and restarts.
///
/// A FlowFile has up to 4 MB of whole lines, and commits together with the position after them. A line of over 16 MB is
/// cut, with a warning. A file is known by its inode, its time of birth, and the first and last kilobyte that were read
/// of it. So a file that is replaced or truncated is read from its start, and one that is touched or renamed is not.
///
/// A rotated file is read to its end before the next. With rotation by copying and truncating, lines that are written
/// between the two can be lost. Each file that is followed keeps a descriptor open.
#[derive(Component)]
#[component(
    nifi = "org.apache.nifi.processors.standard.TailFile",
    restricted = ReadFiles,
    input = Forbidden,
    placement = OneShard,
    check = TailFile::check
)]
#[tuning("State Location", was = "File Location", unless = "Local", because = "the node keeps its own state")]
#[tuning(
    "Preallocated Buffer Size",
    was = ["pre-allocated-buffer-size", "Pre-Allocated Buffer Size"],
    unless = "65536 B"
)]
#[tuning(
    "Rolling Strategy",
    was = "tailfile-rolling-strategy",
    unless = ["Fixed name", "Changing name"],
    because = "both kinds of rotation are followed"
)]
#[tuning("State File", because = "positions are kept in the data directory")]
#[unsupported("Attribute Provider Service")]
pub struct TailFile {
    /// Whether to follow one file or many.
    #[property("Tailing Mode", was = ["tail-mode", "Tailing mode"], default = "Single file")]
    mode: Mode,
    /// The path of the file, which need not exist yet. For many files, a regular expression that a file's whole path
    /// below the Base Directory must match.
    #[property("Files to Tail", was = ["File to Tail", "File(s) to Tail"], expression = Environment)]
    files: String,
    /// The names that a file gets in its directory when it is rotated, with `*`, `?`, `[a-z]` and `{a,b}`.
    /// `${filename}` is its name without the extension. With this, no line is missed that was rotated between two runs
    /// or during a stop. Compressed files are passed over.
    #[property("Rolling Filename Pattern")]
    rolling: Option<RollingPattern>,
    /// A rotated file is followed until it has not been modified for this long, and only then the next.
    #[property("Post-Rollover Tail Period", default = "0 sec")]
    linger: Duration,
    /// Where to look for many files.
    #[property(
        "Base Directory",
        was = ["tail-base-directory", "Base directory"],
        expression = Environment,
        when = mode == Mode::Many,
        required
    )]
    directory: Option<PathBuf>,
    /// Where to begin in the files that exist at the very first run. Files that appear later are read from their start.
    #[property("Initial Start Position", default = "Beginning of File")]
    start: Start,
    /// Whether to look in the Base Directory's subdirectories.
    #[property("Recursive Lookup", was = ["tailfile-recursive-lookup", "Recursive lookup"], default = "false")]
    recurses: bool,
    /// How often to look for new files.
    #[property("Lookup Frequency", was = ["tailfile-lookup-frequency", "Lookup frequency"], default = "10 minutes")]
    lookup_period: Duration,
    /// Of many files, one that has not been modified for this long is left alone until a lookup finds that it has been.
    #[property("Maximum Age", was = ["tailfile-maximum-age", "Maximum age"], default = "24 hours")]
    max_age: Duration,
    /// Whether to wait at a zero byte until it is overwritten. Network file systems show those before data arrives.
    #[property("Reread on NUL Encountered", was = ["reread-on-nul", "Reread when NUL encountered"], default = "false")]
    waits_at_nul: bool,
    /// Matches the start of the first line of a message. A message is held back until the next begins, so that it is
    /// never spread over two FlowFiles.
    #[property("Line Start Pattern", when = mode == Mode::One)]
    message_start: Option<Pattern>,
    /// A message that has grown to this size is not held back any longer.
    #[property("Max Buffer Size", default = "64 KB")]
    max_message: DataSize,
    /// As in MiNiFi C++: the character that ends a line, such as `\n`. With it, each line is a FlowFile.
    #[property("Input Delimiter")]
    delimiter: Option<Delimiter>,
    /// As in MiNiFi C++: with an Input Delimiter, the most lines of one file in a run. 0 is no limit.
    #[property("Batch Size", default = "0")]
    batch: usize,
    /// As in MiNiFi C++: how lines that end with the Input Delimiter become FlowFiles.
    #[property("Result Mode", default = "Flow file per delimiter")]
    result: ResultMode,
    /// The new lines.
    success: Relationship,
    /// The file's name with the range of bytes before the extension, such as `app.0-512.log`, or a rotated file's name.
    #[writes("filename")]
    filename: Attribute,
    /// `text/plain`
    #[writes("mime.type")]
    mime_type: Attribute,
    /// The path that is followed.
    #[writes("tailfile.original.path")]
    original_path: Attribute,
    /// With an Input Delimiter: the file's directory.
    #[writes("path")]
    path: Attribute,
    /// With an Input Delimiter: the file's whole path.
    #[writes("absolute.path")]
    absolute_path: Attribute,
    #[state]
    pattern: Option<Pattern>,
}

#[derive(Choice, Clone, Copy, PartialEq)]
enum Mode {
    /// One path.
    #[choice("Single file")]
    One,
    /// All files that match.
    #[choice("Multiple files", "Multiple file")]
    Many,
}

#[derive(Choice, Clone, Copy, PartialEq)]
enum ResultMode {
    /// One for each line.
    #[choice("Flow file per delimiter")]
    Line,
    /// One for many lines.
    #[choice("Flow file per batch")]
    Batch,
}

impl Driver for TailFile {
    async fn run(&self, cx: &Context) -> Result<()> {
        let mut tracker = Tracker::restore(self.rules(), &cx.begin().await?.all_state(cx.own_state()))?;
        let mut looked_at = None;
        while cx.scheduled().await {
            let is_lookup_due = looked_at.is_none_or(|at| cx.now() >= at + self.lookup_period);
            let mut is_idle = true;
            tracker.begin_run(is_lookup_due);
            while !tracker.is_run_over() {
                let mut session = cx.begin().await?;
                let harvest;
                (harvest, tracker) = cx.blocking(move || (tracker.harvest(), tracker)).await;
                harvest.warnings.iter().for_each(|warning| cx.warn(warning));
                looked_at = if harvest.has_looked { Some(cx.now()) } else { looked_at };
                for piece in &harvest.pieces {
                    is_idle = false;
                    self.emit(piece, &mut session, cx).await?;
                }
                for (key, value) in &harvest.changes {
                    session.set_state(cx.own_state(), key, value.as_deref())?;
                }
                session.commit().await?;
            }
            if is_idle {
                cx.back_off();
            }
        }
        Ok(())
    }
}

impl TailFile {
    fn check(&mut self) -> Result<(), Fault> {
        if self.files.is_empty() {
            return Err(Fault::invalid("`Files to Tail` is empty"));
        }
        self.delimiter.take_if(|delimiter| delimiter.0.is_none());
        if self.delimiter.is_some() && self.message_start.is_some() {
            return Err(Fault::invalid("set `Input Delimiter` or `Line Start Pattern`, and not both"));
        }
        let pattern = (self.mode == Mode::Many).then(|| Pattern::from_text(&self.files)).transpose();
        self.pattern = pattern.map_err(|why| Fault::invalid(format_args!("`Files to Tail`: {why}")))?;
        Ok(())
    }

    fn rules(&self) -> Rules {
        let files = match self.directory.clone().zip(self.pattern.clone()) {
            Some((root, pattern)) => Files::Many { root, pattern, recurses: self.recurses, max_age: self.max_age },
            None => Files::One(self.files.clone().into()),
        };
        let framing = match (self.delimiter.and_then(|delimiter| delimiter.0), self.message_start.clone()) {
            (Some(delimiter), _) => Framing::Delimited { delimiter, batch: self.batch },
            (_, Some(start)) => Framing::Messages { start, max_bytes: self.max_message.0 as usize },
            _ => Framing::Lines,
        };
        let (start, linger, waits_at_nul) = (self.start, self.linger, self.waits_at_nul);
        Rules { files, framing, rolling: self.rolling.clone(), start, linger, waits_at_nul }
    }

    async fn emit(&self, piece: &Piece, session: &mut Session, cx: &Context) -> Result<()> {
        let source = piece.rotated.as_ref().unwrap_or(&piece.path);
        let (whole, name) = (std::path::absolute(source)?, source.file_name().unwrap_or_default().to_string_lossy());
        let mut origin = Origin::new(&details::uri(&whole))
            .with(self.mime_type, "text/plain")
            .with(self.original_path, &piece.path.to_string_lossy());
        let delimiter = self.delimiter.and_then(|delimiter| delimiter.0);
        if delimiter.is_some() {
            let directory = whole.parent().unwrap_or(&whole).to_string_lossy();
            origin = origin.with(self.path, &directory).with(self.absolute_path, &whole.to_string_lossy());
        }
        let ends = delimiter.filter(|_| self.result == ResultMode::Line).into_iter();
        let ends = ends.flat_map(|delimiter| memchr::memchr_iter(delimiter, &piece.bytes).map(|at| at + 1));
        let ((stem, extension), mut start) = (details::split_extension(&name), 0);
        for end in ends.chain([piece.bytes.len()]) {
            if end == start {
                break;
            }
            let mut file = session.receive(&origin, cx.content(&piece.bytes[start..end]).await?);
            // MiNiFi names the last byte, and NiFi the one after it.
            let (first, last) =
                (piece.offset + start as u64, piece.offset + end as u64 - u64::from(delimiter.is_some()));
            match piece.rotated {
                Some(_) if delimiter.is_none() => file.set(self.filename, &name),
                _ => file.set(self.filename, format!("{stem}.{first}-{last}{extension}")),
            };
            session.route(file, self.success);
            start = end;
            cx.breathe().await;
        }
        Ok(())
    }
}
