//! `penstock inspect export`. Names come from uuids and numbers, so no attribute can steer a path.

use super::{Stopped, unless_damaged};
use crate::{Failure, Outcome};
use penstock_api::did_you_mean;
use penstock_storage::Record;
use serde_json::{Map, Value, json};
use std::io::Write;
use std::path::Path;

pub(super) async fn copy(stopped: &Stopped, to: &Path, wanted: Option<&str>) -> Outcome {
    let (catalog, mut queues) = (&stopped.catalog, stopped.census().await?.queues);
    if let Some(wanted) = wanted {
        let names: Vec<String> = queues.keys().map(|queue| catalog.name(*queue)).collect();
        queues.retain(|queue, _| catalog.name(*queue) == wanted || catalog.id(*queue) == Some(wanted));
        if queues.is_empty() {
            return Err(Failure::new(format_args!(
                "no queue `{wanted}` holds anything{}",
                did_you_mean(wanted, names.iter().map(String::as_str))
            )));
        }
    }
    let cannot = |error: std::io::Error| Failure::new(format_args!("cannot write in {}: {error}", to.display()));
    if std::fs::create_dir_all(to).and_then(|()| to.read_dir()).map_err(cannot)?.next().is_some() {
        return Err(Failure::new(format_args!("{} is not empty", to.display())));
    }
    let (mut written, mut damaged) = (0u64, 0u64);
    for (queue, holdings) in queues {
        for holding in holdings {
            let records = unless_damaged(holding.read().await)?;
            damaged += if records.is_none() { holding.count() } else { 0 };
            for record in records.unwrap_or_default() {
                let uuid = stopped.uuids.format(record.id);
                let path = to.join(format!("{written:010}-{uuid}"));
                let is_whole = write_content(&record, &path, cannot).await?;
                let about = json!({ "connection": catalog.name(queue), "content_damaged": !is_whole, "attributes": attributes(&record, &uuid) });
                std::fs::write(path.with_extension("json"), format!("{about:#}\n")).map_err(cannot)?;
                written += 1;
                damaged += u64::from(!is_whole);
            }
        }
    }
    rustix::fs::syncfs(std::fs::File::open(to)?).map_err(|error| cannot(error.into()))?;
    println!("exported {written} FlowFiles to {}", to.display());
    if damaged == 0 {
        Ok(())
    } else {
        Err(Failure::new(format_args!("the content of {damaged} FlowFiles is damaged, and was left out")))
    }
}

/// Leaves no file if the content is damaged.
async fn write_content(record: &Record, path: &Path, cannot: impl Fn(std::io::Error) -> Failure) -> Outcome<bool> {
    let (mut file, mut reader) = (std::fs::File::create_new(path).map_err(&cannot)?, record.content.reader());
    loop {
        match unless_damaged(reader.next().await)? {
            Some(Some(bytes)) => file.write_all(&bytes).map_err(&cannot)?,
            Some(None) => return Ok(true),
            None => return std::fs::remove_file(path).map(|()| false).map_err(&cannot),
        }
    }
}

fn attributes(record: &Record, uuid: &str) -> Map<String, Value> {
    let mut all: Map<_, _> = [("uuid", uuid), ("filename", uuid), ("path", "./")]
        .into_iter()
        .map(|(name, value)| (name.into(), value.into()))
        .collect();
    all.extend(record.attributes.entries().map(|(key, value)| (key.name().into(), value.into())));
    all.retain(|_, value| !value.is_null());
    all
}
