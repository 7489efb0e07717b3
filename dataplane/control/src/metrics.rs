//! `/metrics`, in Prometheus's text format.

use axum::http::header::{CONTENT_TYPE, HeaderName};
use hdrhistogram::Histogram;
use penstock_engine::status::{ComponentReport, QueueReport, ShardReport};
use penstock_engine::{Engine, Layout};
use std::fmt::{Display, Write};

pub fn scrape(engine: &Engine) -> ([(HeaderName, &'static str); 1], String) {
    let (mut page, layout) = (Page::default(), engine.layout());
    components(&mut page, &layout);
    queues(&mut page, &layout);
    shards(&mut page, engine);
    storage(&mut page, engine);
    ([(CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")], page.text)
}

type Family<T, V = u64> = (&'static str, &'static str, fn(&T) -> V);

fn components(page: &mut Page, layout: &Layout) {
    const FAMILIES: [Family<ComponentReport>; 6] = [
        ("component_flowfiles_in_total", "FlowFiles taken from its input and committed", |it| it.files_in),
        ("component_bytes_in_total", "The content of those", |it| it.bytes_in),
        ("component_flowfiles_out_total", "FlowFiles put in a connection", |it| it.files_out),
        ("component_bytes_out_total", "The content of those", |it| it.bytes_out),
        ("component_commits_total", "Sessions committed", |it| it.commits),
        ("component_errors_total", "Error bulletins", |it| it.errors),
    ];
    let plans = layout.plan.components.iter().enumerate();
    let reports: Vec<_> =
        plans.map(|(place, plan)| ([("component", &*plan.name), ("id", &plan.id)], layout.component(place))).collect();
    for (name, help, value) in FAMILIES {
        page.family(name, help);
        reports.iter().for_each(|(labels, report)| page.sample("", labels, value(report)));
    }
    page.family("component_counter", "A component's own counters, such as udp.dropped");
    for ([component, id], report) in &reports {
        report.counters.iter().for_each(|(name, value)| page.sample("", &[*component, *id, ("counter", name)], value));
    }
}

fn queues(page: &mut Page, layout: &Layout) {
    const FAMILIES: [Family<QueueReport>; 4] = [
        ("queue_flowfiles", "FlowFiles in a connection, with those being worked on", |it| it.count),
        ("queue_bytes", "The content of those", |it| it.bytes),
        ("queue_swapped_flowfiles", "How many of them are on disk only", |it| it.swapped),
        ("queue_expired_flowfiles_total", "FlowFiles dropped for their age", |it| it.expired),
    ];
    let plans = layout.plan.connections.iter().enumerate();
    let reports: Vec<_> =
        plans.map(|(place, plan)| ([("connection", &*plan.name), ("id", &plan.id)], layout.queue(place))).collect();
    for (name, help, value) in FAMILIES {
        page.family(name, help);
        reports.iter().for_each(|(labels, report)| page.sample("", labels, value(report)));
    }
}

fn shards(page: &mut Page, engine: &Engine) {
    const FAMILIES: [Family<ShardReport>; 3] = [
        ("journal_bytes_total", "Bytes flushed to the journal", |it| it.journal_bytes),
        ("resident_bytes", "Memory that FlowFiles take", |it| it.resident_bytes),
        ("handed_over_flowfiles_total", "FlowFiles passed to another shard", |it| it.handed_over),
    ];
    type Latency = (&'static str, &'static str, fn(&ShardReport) -> &Histogram<u64>);
    const LATENCIES: [Latency; 3] = [
        ("flush_seconds", "Time to flush the journal", |it| &it.flush_latency),
        ("acknowledge_seconds", "Time from a commit until it may be acknowledged", |it| &it.acknowledge_latency),
        ("session_seconds", "Time from a session's beginning to its commit", |it| &it.session_latency),
    ];
    let reports: Vec<_> = (0..engine.node().shards()).map(|shard| (shard.to_string(), engine.shard(shard))).collect();
    for (name, help, value) in FAMILIES {
        page.family(name, help);
        reports.iter().for_each(|(shard, report)| page.sample("", &[("shard", shard)], value(report)));
    }
    for (name, help, histogram) in LATENCIES {
        page.family(name, help);
        for (shard, microseconds) in
            reports.iter().map(|(shard, report)| (("shard", shard.as_str()), histogram(report)))
        {
            for quantile in [0.5, 0.9, 0.99, 0.999, 1.0] {
                page.sample(
                    "",
                    &[shard, ("quantile", &quantile.to_string())],
                    microseconds.value_at_quantile(quantile) as f64 / 1e6,
                );
            }
            page.sample("_sum", &[shard], microseconds.mean() * microseconds.len() as f64 / 1e6);
            page.sample("_count", &[shard], microseconds.len());
        }
    }
}

fn storage(page: &mut Page, engine: &Engine) {
    let (health, usage) = (engine.health(), engine.disk_usage());
    for (name, help, value) in [
        ("ready", "1 once recovery is done and sources listen", health.is_ready.into()),
        ("accepting", "0 while a full disk holds the sources", health.is_accepting.into()),
        ("damage_reports", "Findings of damage, which /health lists", health.damage.len() as u64),
        ("quarantined_flowfiles", "FlowFiles set aside because of damage", health.quarantined),
        ("disk_bytes", "Space taken on all volumes, without the reserve", usage.total_bytes),
        ("archive_bytes", "The part of it that is content which no FlowFile needs", usage.archive_bytes),
        ("provenance_bytes", "The part of it that is provenance", usage.provenance_bytes),
    ] {
        page.family(name, help);
        page.sample("", &[], value);
    }
    page.family("volume_room_bytes", "Space left for new data");
    usage.volumes.iter().for_each(|(path, room, _)| page.sample("", &[("volume", &path.to_string_lossy())], room));
    page.family("volume_failed", "1 while a volume is avoided because a write failed");
    usage
        .volumes
        .iter()
        .for_each(|(path, _, failed)| page.sample("", &[("volume", &path.to_string_lossy())], u8::from(*failed)));
}

#[derive(Default)]
struct Page {
    text: String,
    family: &'static str,
}

impl Page {
    fn family(&mut self, name: &'static str, help: &str) {
        let kind = if name.ends_with("_total") {
            "counter"
        } else if name.ends_with("_seconds") {
            "summary"
        } else {
            "gauge"
        };
        let _ = writeln!(self.text, "# HELP penstock_{name} {help}.\n# TYPE penstock_{name} {kind}");
        self.family = name;
    }

    fn sample(&mut self, suffix: &str, labels: &[(&str, &str)], value: impl Display) {
        let escape = |text: &str| text.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n");
        let labels: Vec<_> = labels.iter().map(|(name, text)| format!("{name}=\"{}\"", escape(text))).collect();
        let labels = if labels.is_empty() { String::new() } else { format!("{{{}}}", labels.join(",")) };
        let _ = writeln!(self.text, "penstock_{}{suffix}{labels} {value}", self.family);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_cannot_forge_a_sample() {
        let mut page = Page::default();
        page.family("x_total", "X");
        page.sample("", &[("component", "a\"} 9\nb\\")], 1);
        assert_eq!(page.text.lines().last(), Some(r#"penstock_x_total{component="a\"} 9\nb\\"} 1"#));
    }
}
