//! What a FlowFile claims to hold. Its `parts` attribute lists stretches of numbered messages, and so gives its content.

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Part {
    pub message: u64,
    pub start: u64,
    pub length: u64,
    /// Each byte has been combined with this.
    pub mask: u8,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Parts(pub Vec<Part>);

impl Parts {
    pub const KEY: &str = "parts";

    pub fn whole(message: u64) -> Parts {
        Parts(vec![Part { message, start: 0, length: size_of_message(message), mask: 0 }])
    }

    pub fn parse(text: Option<&str>) -> Parts {
        let part = |text: &str| {
            let numbers: Vec<u64> = text.split(':').map(|number| number.parse().unwrap()).collect();
            Part { message: numbers[0], start: numbers[1], length: numbers[2], mask: numbers[3] as u8 }
        };
        Parts(text.expect("every FlowFile lists its parts").split(' ').map(part).collect())
    }

    pub fn text(&self) -> String {
        let text = |part: &Part| format!("{}:{}:{}:{}", part.message, part.start, part.length, part.mask);
        self.0.iter().map(text).collect::<Vec<_>>().join(" ")
    }

    pub fn content(&self) -> Vec<u8> {
        let mut content = vec![];
        for part in &self.0 {
            let mut all = vec![0; (part.start + part.length).next_multiple_of(8) as usize];
            fastrand::Rng::with_seed(part.message).fill(&mut all);
            content.extend(all[part.start as usize..][..part.length as usize].iter().map(|byte| byte ^ part.mask));
        }
        content
    }

    pub fn slice(&self, range: std::ops::Range<u64>) -> Parts {
        let mut offset = 0;
        let cut = self.0.iter().filter_map(|part| {
            let begins = std::mem::replace(&mut offset, 0);
            offset = begins + part.length;
            let (from, to) = (range.start.max(begins), range.end.min(offset));
            (from < to).then(|| Part { start: part.start + from - begins, length: to - from, ..*part })
        });
        Parts(cut.collect())
    }
}

/// Most fit the journal, some take a piece of a content segment, and a few take several.
pub fn size_of_message(message: u64) -> u64 {
    let mut random = fastrand::Rng::with_seed(!message);
    match random.u8(..20) {
        0 => random.u64(4_000..30_000),
        1..5 => random.u64(257..4_000),
        _ => random.u64(1..257),
    }
}
