//! The components at the two ends of a test's flows.

use penstock_api::{Context, Driver, Origin, Relationship, Result, StateScope};
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};
use std::time::Duration;

pub const STREAMS: u32 = 6;

/// Makes each number below `STREAMS * rounds` exactly once, whatever crashes, and on all shards.
#[derive(Clone)]
pub struct Numbers {
    pub rounds: Arc<AtomicU32>,
}

pub fn content(number: u32) -> Vec<u8> {
    let mut content = vec![0; if number % 41 == 40 { 50_000 } else { number as usize % 7 * 100 }];
    fastrand::Rng::with_seed(number.into()).fill(&mut content);
    content
}

impl Driver for Numbers {
    async fn run(&self, cx: &Context) -> Result<()> {
        let (scope, origin) = (StateScope::by_key("numbers"), Origin::new("test"));
        while cx.pause(Duration::from_millis(2)).await {
            let mut session = cx.begin().await?;
            for stream in (0..STREAMS).filter(|stream| cx.home_of(&stream.to_string()) == cx.shard()) {
                let done = session.state(scope, &stream.to_string());
                let round = done.map_or(0, |done| u32::from_be_bytes(done[..].try_into().unwrap()));
                if round < self.rounds.load(Relaxed) {
                    let number = round * STREAMS + stream;
                    let mut file = session.receive(&origin, cx.content(&content(number)).await?);
                    file.set_number("number", number).set("s2s.host", "an earlier hop");
                    session.route(file, Relationship(0));
                    session.set_state(scope, &stream.to_string(), Some(&(round + 1).to_be_bytes()))?;
                }
            }
            session.commit().await?;
        }
        Ok(())
    }
}

/// Checks what it takes, and notes its number.
#[derive(Clone, Default)]
pub struct Checker(pub Arc<Mutex<Vec<u32>>>);

impl Driver for Checker {
    async fn run(&self, cx: &Context) -> Result<()> {
        while let Some(mut session) = cx.input(None).await {
            while let Some(file) = session.take() {
                let number = file.get("number").unwrap().parse()?;
                assert!(file.content().bytes().await?[..] == content(number));
                assert_eq!((file.get("s2s.host"), file.get("s2s.transaction")), (Some("127.0.0.1"), None));
                self.0.lock().unwrap().push(number);
                session.route(file, Relationship::REMOVE);
            }
            session.commit().await?;
        }
        Ok(())
    }
}
