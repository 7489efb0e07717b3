//! The settings that take one of a few words, with their spellings in Penstock's YAML and in NiFi's files.

/// A setting that takes one of a few words. The first is the default.
pub trait Choice: Copy + Default + PartialEq + 'static {
    const ALL: &'static [Self];

    /// The word in Penstock's YAML.
    fn word(self) -> &'static str;

    /// The word in NiFi's files.
    fn nifi_word(self) -> &'static str;

    /// Accepts either spelling, in any case.
    fn parse(word: &str) -> Option<Self> {
        let spelled = |choice: &Self| [choice.word(), choice.nifi_word()].iter().any(|w| w.eq_ignore_ascii_case(word));
        Self::ALL.iter().copied().find(spelled)
    }
}

macro_rules! choices {
    ($($(#[$doc:meta])* $name:ident { $($variant:ident = $word:literal | $nifi:literal,)+ })+) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
        pub enum $name {
            #[default]
            $($variant,)+
        }

        impl Choice for $name {
            const ALL: &'static [Self] = &[$(Self::$variant,)+];

            fn word(self) -> &'static str {
                match self { $(Self::$variant => $word,)+ }
            }

            fn nifi_word(self) -> &'static str {
                match self { $(Self::$variant => $nifi,)+ }
            }
        }
    )+};
}

choices! {
    /// What waits between the attempts of a retried relationship: the FlowFile or the whole processor.
    Backoff {
        Penalize = "penalize" | "PENALIZE_FLOWFILE",
        Yield = "yield" | "YIELD_PROCESSOR",
    }
    BulletinLevel {
        Warn = "warn" | "WARN",
        Trace = "trace" | "TRACE",
        Debug = "debug" | "DEBUG",
        Info = "info" | "INFO",
        Error = "error" | "ERROR",
        Fatal = "fatal" | "FATAL",
        None = "none" | "NONE",
    }
    /// Where a stateless group keeps content.
    ContentStorage {
        Inherited = "inherited" | "INHERITED",
        Repository = "repository" | "CONTENT_REPOSITORY",
        Memory = "memory" | "IN_MEMORY",
    }
    /// Whose cron an expression is written in: NiFi 2's, NiFi 1's or MiNiFi C++'s.
    CronDialect {
        Spring = "spring" | "SPRING",
        Quartz = "quartz" | "QUARTZ",
        Minifi = "minifi" | "MINIFI",
    }
    ExecutionEngine {
        Inherited = "inherited" | "INHERITED",
        Standard = "standard" | "STANDARD",
        Stateless = "stateless" | "STATELESS",
    }
    /// How much may enter a group through its input ports before what is inside has left.
    FlowFileConcurrency {
        Unbounded = "unbounded" | "UNBOUNDED",
        SingleFlowFile = "single-flowfile" | "SINGLE_FLOWFILE_PER_NODE",
        SingleBatch = "single-batch" | "SINGLE_BATCH_PER_NODE",
    }
    LoadBalance {
        Off = "off" | "DO_NOT_LOAD_BALANCE",
        RoundRobin = "round-robin" | "ROUND_ROBIN",
        SingleNode = "single-node" | "SINGLE_NODE",
        ByAttribute = "by-attribute" | "PARTITION_BY_ATTRIBUTE",
    }
    LoadBalanceCompression {
        Off = "off" | "DO_NOT_COMPRESS",
        Attributes = "attributes" | "COMPRESS_ATTRIBUTES_ONLY",
        All = "all" | "COMPRESS_ATTRIBUTES_AND_CONTENT",
    }
    OutboundPolicy {
        Stream = "stream" | "STREAM_WHEN_AVAILABLE",
        Batch = "batch" | "BATCH_OUTPUT",
    }
    Prioritizer {
        FirstInFirstOut = "FirstInFirstOut" | "org.apache.nifi.prioritizer.FirstInFirstOutPrioritizer",
        OldestFlowFileFirst = "OldestFlowFileFirst" | "org.apache.nifi.prioritizer.OldestFlowFileFirstPrioritizer",
        NewestFlowFileFirst = "NewestFlowFileFirst" | "org.apache.nifi.prioritizer.NewestFlowFileFirstPrioritizer",
        PriorityAttribute = "PriorityAttribute" | "org.apache.nifi.prioritizer.PriorityAttributePrioritizer",
    }
    /// How a remote group is reached. NiFi has no QUIC.
    Transport {
        Quic = "quic" | "QUIC",
        Raw = "raw" | "RAW",
        Http = "http" | "HTTP",
    }
}

impl ContentStorage {
    /// What it means in the outermost stateless group.
    pub fn resolved(self) -> ContentStorage {
        if self == ContentStorage::Inherited { ContentStorage::Repository } else { self }
    }
}

impl Prioritizer {
    /// The word for one of NiFi's by any of its names. Another name, which may be a bundle's, stays as it is.
    pub fn spelled(name: &str) -> &str {
        let simple = name.rsplit('.').next().unwrap_or_default();
        Prioritizer::parse(simple.trim_end_matches("Prioritizer")).map_or(name, |known| known.word())
    }

    /// As [`Prioritizer::spelled`], for NiFi's files.
    pub fn class(name: &str) -> &str {
        Prioritizer::parse(name).map_or(name, |known| known.nifi_word())
    }
}
