//! A small node on the simulated disk, for the targets that damage it.

use penstock_storage::provenance::{self, Filter, Kind};
use penstock_storage::sim::{Machine, SimDisk};
use penstock_storage::{Config, Host, Limits, Node, Record, Result, Route, Store, Transaction, Waiting, attributes};
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::LazyLock;
use std::time::Duration;

pub type Files = Vec<(PathBuf, Vec<u8>)>;

/// It has every kind of file, and every kind of frame that one shard writes.
pub static SAMPLE: LazyLock<Files> = LazyLock::new(|| {
    let disk = SimDisk::new(1);
    for seed in 0..2 {
        let machine = Machine::boot(&disk, seed);
        machine.run(fill(machine.host())).unwrap().unwrap();
        machine.run_for(Duration::from_millis(100));
    }
    disk.files()
        .into_iter()
        .filter(|path| !path.ends_with("reserve"))
        .map(|path| (path.clone(), disk.read(&path)))
        .collect()
});

/// Starts a node on these files, and gives the attribute `n` and the content of each FlowFile that can be read.
pub fn recover(files: Files) -> Result<Vec<(Option<String>, Vec<u8>)>> {
    let disk = SimDisk::new(1);
    files.into_iter().for_each(|(path, bytes)| disk.tamper(&path, Some(bytes)));
    let machine = Machine::boot(&disk, 9);
    let host = machine.host();
    let read = async move {
        let node = Node::open(&*host, config()).await?;
        // The first start's ids. The window is narrow, since one damaged count can stand for billions of events.
        let filter = Filter { flowfiles: Some(1 << 32..(1 << 32) + (1 << 20)) };
        let mut claims = vec![];
        provenance::scan(host.clone(), node.clone(), &filter, |event| {
            _ = event.change.iter().flat_map(|change| change.attributes).flat_map(attributes::entries).count();
            let content = event.change.and_then(|change| change.content);
            claims.extend(content.filter(|_| event.kind == Kind::Receive).map(|content| content.claim()));
        })
        .await?;
        for mut claim in claims {
            while let Ok(Some(_)) = claim.next(&*host, &node).await {}
        }
        let (store, mut found) = (Store::start(host, node, 0).await?, vec![]);
        for (_, waiting) in store.waiting() {
            let records = match waiting {
                Waiting::File(slot) => vec![(*store.record(slot)).clone()],
                Waiting::Block(block) => block.read().await.unwrap_or_default(),
            };
            for record in records {
                let number = record.attributes.find("n".into()).flatten().map(String::from);
                found.extend(record.content.bytes().await.ok().map(|bytes| (number, bytes.to_vec())));
            }
        }
        Ok(found)
    };
    machine.run(read).expect("recovery ends")
}

pub fn content_of(number: usize) -> Vec<u8> {
    vec![number as u8; [10, 300, 5000][number % 3]]
}

fn config() -> Config {
    Config { limits: Some(Limits { content_segment_bytes: 64 << 10, ..Limits::TINY }), ..Config::new(["/a"], 1) }
}

async fn fill(host: Rc<dyn Host>) -> Result<()> {
    let store = Store::start(host.clone(), Node::open(&*host, config()).await?, 0).await?;
    let route = Rc::new(Route { queue: Some(9), relationship: "success".into(), target: 0 });
    let mut transaction = Transaction::new(7, false);
    for number in 0..6 {
        let (mut record, mut writer) = (Record { id: store.new_id(), ..Record::default() }, store.writer());
        writer.write(&content_of(number)).await?;
        record.content = writer.finish().await?;
        attributes::push(&mut record.attributes.own, "n".into(), Some(&number.to_string()));
        transaction.fact(Kind::Receive, record.id..record.id + 1, &[], "test://");
        transaction.create(Rc::new(record), None, false, &route);
    }
    transaction.set_state(7, 0, "key", Some(b"value"));
    let mut slots = vec![];
    store
        .commit(&mut transaction, |_, placed| {
            slots.extend(if let penstock_storage::Placed::File(slot, _) = placed { Some(slot) } else { None })
        })
        .await?;
    transaction.update(slots[0], String::new(), None, &route);
    store.commit(&mut transaction, |_, _| {}).await?;
    store.swap_out(&slots[..2]).await?;
    store.swap_in(&store.swap_out(&slots[2..4]).await?).await?;
    store.seal().await
}
