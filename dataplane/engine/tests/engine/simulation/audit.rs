//! Reads all that a stopped node holds, for comparing with the model.

use super::parts::Parts;
use penstock_storage::provenance::{self, Filter};
use penstock_storage::{Census, Host, Node};
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;
use std::sync::Arc;

pub struct Audit {
    /// By FlowFile id: its queue and its parts.
    pub queued: BTreeMap<u64, (u64, Parts)>,
    pub state: BTreeMap<(u64, String), Vec<u8>>,
    /// For each FlowFile that provenance shows to be alive, the queue that it was last sent to, if that is recorded.
    alive: BTreeMap<u64, Option<u64>>,
    faults_of_provenance: Vec<String>,
}

impl Audit {
    /// It fails if anything is damaged, or is not what its attributes say.
    pub async fn take(host: Rc<dyn Host>, node: Arc<Node>) -> Audit {
        let census = Census::take(host.clone(), node.clone()).await.unwrap();
        let mut queued = BTreeMap::new();
        for (queue, holding) in census.queues.iter().flat_map(|(queue, all)| all.iter().map(move |it| (queue, it))) {
            for record in holding.read().await.unwrap() {
                let parts = Parts::parse(record.attributes.find(Parts::KEY.into()).flatten());
                assert!(*record.content.bytes().await.unwrap() == parts.content(), "{} is wrong", parts.text());
                assert!(queued.insert(record.id, (*queue, parts)).is_none(), "FlowFile {} is there twice", record.id);
            }
        }

        // A FlowFile that was handed over has events on several shards, so their order is not that of the scan.
        let (mut born, mut ended, mut sent_to) = (BTreeSet::new(), BTreeSet::new(), BTreeMap::<_, Vec<_>>::new());
        let (mut faults_of_provenance, mut event_ids) = (vec![], BTreeSet::new());
        let visit = |event: &provenance::Event<'_>| {
            let id = event.flowfile;
            if (event.kind.begins() && !born.insert(id)) || (event.kind.ends() && !ended.insert(id)) {
                faults_of_provenance.push(format!("FlowFile {id} has a second {:?}", event.kind));
            }
            sent_to.entry(id).or_default().extend(event.change.and_then(|change| change.queue));
            if !event_ids.insert(event.id) {
                faults_of_provenance.push(format!("two events have the id {}", event.id));
            }
        };
        provenance::scan(host, node.clone(), &Filter::default(), visit).await.unwrap();
        faults_of_provenance.extend(ended.difference(&born).map(|id| format!("FlowFile {id} ends but never begins")));
        let recorded = |id: &u64| {
            let queue = queued.get(id).map(|queued| queued.0);
            (*id, if sent_to[id].is_empty() { queue } else { queue.filter(|queue| sent_to[id].contains(queue)) })
        };
        let alive = born.difference(&ended).map(recorded).collect();
        assert_eq!(node.damage(), [""; 0]);
        Audit { queued, state: census.state, alive, faults_of_provenance }
    }

    /// Only while no provenance has been purged.
    pub fn check_provenance(&self) {
        assert_eq!(self.faults_of_provenance, [""; 0]);
        let queued: BTreeMap<_, _> = self.queued.iter().map(|(id, queued)| (*id, Some(queued.0))).collect();
        assert_eq!(self.alive, queued, "provenance and the queues disagree");
    }
}
