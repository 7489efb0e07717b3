//! Getting a journal segment ready: allocated, and durable under its name.

use crate::disk::{self, Access, Flush, Handle};
use crate::error::Doing;
use crate::format::frame::Salt;
use crate::format::header::{self, FileKind};
use crate::format::name::{Name, SegmentName};
use crate::node::Located;
use crate::{Host, Node, Result};
use std::rc::Rc;

#[derive(Clone)]
pub(super) struct Segment {
    pub name: SegmentName,
    pub file: Located,
    pub handle: Handle,
    pub salt: Salt,
}

impl Segment {
    pub async fn prepare(host: &dyn Host, node: &Node, name: SegmentName) -> Result<Segment> {
        let disk = host.disk();
        // A failed attempt may have left the name on any volume, and recovery must not find it twice.
        for volume in node.volumes.iter().filter(|volume| volume.roles.journal && node.volumes.len() > 1) {
            let stale = Located { volume: volume.clone(), name: Name::Journal(name), bytes: 0 }.path();
            if Handle::open(disk, &stale, Access::Read).await.is_ok() {
                return Segment::finish(
                    host,
                    node,
                    name,
                    Located { volume: volume.clone(), name: Name::Journal(name), bytes: 0 },
                )
                .await;
            }
        }
        let spare = node.files().spare.pop();
        let volume =
            spare.as_ref().map(|spare| &spare.volume).or_else(|| node.choose(host, |roles| roles.journal, |_| Some(0)));
        let mut file = Located {
            volume: volume.expect("a volume takes the journal").clone(),
            name: Name::Journal(name),
            bytes: 0,
        };
        if let Some(spare) = spare {
            disk.rename(&spare.path(), &file.path()).await.doing("rename", &spare.path())?;
            file.bytes = spare.bytes;
        }
        Segment::finish(host, node, name, file).await
    }

    async fn finish(host: &dyn Host, node: &Node, name: SegmentName, mut file: Located) -> Result<Segment> {
        let (disk, path, bytes) = (host.disk(), file.path(), node.limits().journal_segment_bytes);
        let allocate = async || {
            let handle = match Handle::open(disk, &path, Access::Update).await {
                Ok(handle) => handle,
                Err(_) => Handle::open(disk, &path, Access::CreateNew).await?,
            };
            handle.allocate(bytes).await?;
            handle.write(0, &Rc::new(header::block(FileKind::Journal)), Flush::Later).await?;
            handle.sync().await?;
            disk::sync_name(disk, &path).await?;
            Ok(handle)
        };
        let handle = node.with_reserve(host, &file.volume, allocate).await?;
        node.count(host, (bytes - std::mem::replace(&mut file.bytes, bytes)) as i64);
        Ok(Segment { name, file, handle, salt: name.salt(node.id()) })
    }
}
