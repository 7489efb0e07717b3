use penstock_api::{Component, Context, Error, Event, Expr, FlowFile, Processor, Relationship, Result};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

/// Deletes a file, or an empty directory, for each FlowFile.
#[derive(Component)]
#[component(nifi = "org.apache.nifi.processors.standard.DeleteFile", calls_out, restricted = WriteFiles)]
pub struct DeleteFile {
    /// The directory that has the file.
    #[property("Directory Path", default = "${absolute.path}")]
    directory: Expr<PathBuf>,
    /// The file's name. With all links followed, the file must lie directly in the directory.
    #[property("Filename", default = "${filename}")]
    filename: Expr<PathBuf>,
    /// FlowFiles whose file is deleted, durably.
    success: Relationship,
    /// FlowFiles whose file does not exist.
    #[relationship("not found")]
    not_found: Relationship,
    /// FlowFiles whose file cannot be deleted, or lies elsewhere. They are penalized.
    #[relationship("failure", failure)]
    _failure: Relationship,
}

impl Processor for DeleteFile {
    async fn process(&self, file: &mut FlowFile, cx: &Context) -> Result<Relationship> {
        let (directory, name) = (self.directory.eval(file)?, self.filename.eval(file)?);
        let path = directory.join(&name);
        match cx.blocking(move || delete(&directory, &name)).await {
            Ok(deleted) => {
                file.report(Event::RemoteInvocation, format!("file://{}", deleted.display()));
                Ok(self.success)
            }
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(self.not_found),
            Err(error) => Err(Error::data(format_args!("cannot delete {}: {error}", path.display()))),
        }
    }
}

fn delete(directory: &Path, name: &Path) -> io::Result<PathBuf> {
    let directory = directory.canonicalize()?;
    let path = directory.join(name).canonicalize()?;
    if path.parent() != Some(&directory) {
        return Err(io::Error::other("it does not lie directly in `Directory Path`"));
    }
    if path.is_dir() {
        std::fs::remove_dir(&path)?
    } else {
        std::fs::remove_file(&path)?
    }
    crate::transfer::excuse_refused_sync(std::fs::File::open(directory)?.sync_all())?;
    Ok(path)
}
