//! Answers to GETs, kept so that the server need only say that they have not changed.

use crate::client::Request;
use crate::client::head::Head;
use crate::http::header;
use penstock_api::Content;
use std::cell::RefCell;
use std::collections::VecDeque;

/// The server is asked every time, so it decides what each request may see.
pub struct Cache {
    max_bytes: u64,
    /// By URL, least recently used first.
    answers: RefCell<VecDeque<(String, Head, Content)>>,
}

impl Cache {
    pub fn new(max_bytes: u64) -> Cache {
        Cache { max_bytes, answers: RefCell::default() }
    }

    /// Makes the request conditional, and gives the answer that a 304 stands for.
    pub fn recall(&self, request: &mut Request) -> Option<(Head, Content)> {
        let is_conditional =
            ["if-none-match", "if-modified-since"].iter().any(|name| header(&request.headers, name).is_some());
        let answers = self.answers.borrow();
        let (_, head, content) =
            answers.iter().find(|answer| answer.0 == request.url.as_str()).filter(|_| !is_conditional)?;
        match head.get("etag") {
            Some(tag) => request.add("If-None-Match", tag),
            None => request.add("If-Modified-Since", head.get("last-modified")?),
        }
        Some((head.clone(), content.clone()))
    }

    pub fn is_worth_keeping(head: &Head) -> bool {
        let mut varying = head.all("vary").flat_map(|list| list.split(','));
        head.status == 200
            && head.get("etag").or(head.get("last-modified")).is_some()
            && !head.lists("cache-control", "no-store")
            && varying.all(|name| name.trim().eq_ignore_ascii_case("accept-encoding"))
    }

    pub fn keep(&self, url: &str, head: &Head, content: &Content) {
        const MAX_ANSWERS: usize = 1000;
        let weight = |(url, head, content): &(String, Head, Content)| {
            content.size()
                + (url.len() + head.headers.iter().map(|(name, value)| name.len() + value.len()).sum::<usize>()) as u64
        };
        let mut answers = self.answers.borrow_mut();
        answers.retain(|answer| answer.0 != url);
        answers.extend(
            Some((url.into(), head.clone(), content.clone())).filter(|answer| weight(answer) <= self.max_bytes),
        );
        let mut total: u64 = answers.iter().map(weight).sum();
        while total > self.max_bytes || answers.len() > MAX_ANSWERS {
            total -= answers.pop_front().as_ref().map_or(total, weight);
        }
    }
}
