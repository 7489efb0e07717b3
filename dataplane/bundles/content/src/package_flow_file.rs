use crate::packages::{self, Version};
use penstock_api::{Attribute, Component, Context, DataSize, Driver, Fault, Relationship, Result};

/// Packs FlowFiles with their attributes in the FlowFile v3 format, which UnpackContent and ListenHTTP read.
///
/// A package has what is waiting, up to its limits. It never waits for more.
#[derive(Component)]
#[component(nifi = "org.apache.nifi.processors.standard.PackageFlowFile", check = PackageFlowFile::check)]
pub struct PackageFlowFile {
    /// The most FlowFiles in a package, up to 10,000.
    #[property("Maximum Batch Size", was = "max-batch-size", default = "1")]
    max_files: usize,
    /// The most content in a package. A larger FlowFile gets a package to itself.
    #[property("Maximum Batch Content Size", default = "1 GB")]
    max_size: DataSize,
    /// The packages, with the attributes that all of their FlowFiles share but for `filename` and `path`.
    success: Relationship,
    /// The FlowFiles that were packed.
    original: Relationship,
    /// `application/flowfile-v3`
    #[writes("mime.type")]
    mime_type: Attribute,
}

impl Driver for PackageFlowFile {
    async fn run(&self, cx: &Context) -> Result<()> {
        while let Some(mut session) = cx.input(None).await {
            while let Some(first) = session.take() {
                // A package that is begun is filled, whatever the room downstream. Parked FlowFiles use none.
                let (mut bytes, mut tickets) = (first.size(), vec![session.park(first)]);
                while tickets.len() < self.max_files
                    && let Some(file) = session.take()
                {
                    bytes += file.size();
                    if bytes > self.max_size.0 {
                        session.requeue(file);
                        break;
                    }
                    tickets.push(session.park(file));
                }
                let files: Vec<_> = tickets.into_iter().map(|ticket| session.resume(ticket)).collect();
                let mut writer = cx.writer();
                packages::write(Version::V3, &files, &mut writer, cx).await?;
                let mut package = session.join(&files, writer.finish().await?);
                let name = package.uuid().to_owned();
                package.set(Attribute::FILENAME, name).set(Attribute::PATH, "./");
                package.set(self.mime_type, Version::V3.mime_type());
                session.route(package, self.success);
                files.into_iter().for_each(|file| session.route(file, self.original));
                if cx.is_paced() || cx.now() > session.began() + LONGEST_BATCH {
                    break;
                }
            }
            session.commit().await?;
        }
        Ok(())
    }
}

impl PackageFlowFile {
    fn check(&mut self) -> Result<(), Fault> {
        match self.max_files {
            1..=10_000 => Ok(()),
            _ => Err(Fault::invalid("`Maximum Batch Size` must be from 1 to 10000")),
        }
    }
}

const LONGEST_BATCH: std::time::Duration = std::time::Duration::from_millis(25);
