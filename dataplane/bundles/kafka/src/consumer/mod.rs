//! The consumer under every component that consumes: it fetches a batch, stores it, and only then commits its offsets.

#[macro_use]
mod properties;

mod headers;
mod member;
mod storing;
mod subscription;
mod unpacking;

pub use headers::{Decoding, HeaderRules, Repeats};
pub use storing::{Labels, Shape, Storing};
pub use subscription::{Isolation, Reading, Reset, Subscription, TopicFormat, Topics};
pub use unpacking::{KeyFormat, OutputStrategy, Unpacking};

use crate::client::Handle;
use member::{Fetched, Member, Message};
use penstock_api::{Context, Result};
use penstock_messaging::{BATCH_BYTES, BATCH_MESSAGES};
use std::time::Duration;

pub struct Consumer {
    pub subscription: Subscription,
    pub storing: Storing,
    /// How long a FlowFile of many messages waits for more.
    pub max_time: Duration,
    pub max_bytes: usize,
}

impl Consumer {
    pub async fn run(&self, cx: &Context) -> Result<()> {
        let subscription = self.subscription.clone();
        let member = Handle::open(cx, move || Member::new(subscription)).await?;
        while cx.scheduled().await {
            let (messages, wants_settling) = self.gather(&member, cx).await?;
            if !messages.is_empty() {
                let mut session = cx.session();
                self.storing.receive(&mut session, &messages, &self.subscription, cx).await?;
                session.commit().await?.durable().await;
            } else if !wants_settling {
                continue;
            }
            if let Some(Err(error)) = member.call_briefly(cx, move |member| member.settle(messages)).await {
                cx.warn(format_args!("the offsets are not committed yet, so messages may come again: {error}"));
            }
        }
        member.close(cx).await;
        Ok(())
    }

    /// A batch, and whether the member wants to settle though the batch be empty.
    async fn gather(&self, member: &Handle<Member>, cx: &Context) -> Result<(Vec<Message>, bool)> {
        const LONGEST_POLL: Duration = Duration::from_millis(250);
        let is_single = matches!(self.storing.shape, Shape::Single);
        let room = if is_single { cx.room_in(self.storing.success).max(1) as usize } else { usize::MAX };
        let max_count = room.min(self.subscription.reading.max_messages).min(10 * BATCH_MESSAGES);
        let (mut batch, mut bytes_left, mut deadline) =
            (vec![], self.max_bytes.clamp(1, 16 * BATCH_BYTES), None::<Duration>);
        loop {
            let wait = deadline.map_or(LONGEST_POLL, |deadline| deadline.saturating_sub(cx.now()).min(LONGEST_POLL));
            let count_left = max_count - batch.len();
            let fetching = member.call_briefly(cx, move |member| member.fetch(wait, count_left, bytes_left));
            let Some(fetched) = fetching.await else { return Ok((batch, false)) };
            let Fetched { messages, bytes, wants_settling, complaint } = fetched?;
            complaint.into_iter().for_each(|complaint| cx.warn(complaint));
            batch.extend(messages);
            bytes_left = bytes_left.saturating_sub(bytes);
            let is_late = cx.now() >= *deadline.get_or_insert(cx.now() + self.max_time);
            let is_full = batch.len() >= max_count || bytes_left == 0;
            if is_single || is_late || is_full || wants_settling || batch.is_empty() || cx.is_stopping() {
                return Ok((batch, wants_settling));
            }
        }
    }
}
