//! NiFi's words for the kinds of element, and its ways of writing sizes and times.

use crate::running::snapshot::Item;
use penstock_flow::Role;

#[derive(Clone, Copy)]
pub struct Words {
    pub noun: &'static str,
    /// In URLs and in the names of resources.
    pub segment: &'static str,
    /// The key of a list of them.
    pub plural: &'static str,
    /// As a connection's end or a bulletin's source.
    pub constant: &'static str,
    /// In the audit.
    pub source_type: &'static str,
}

pub fn words(role: Role) -> Words {
    let [noun, segment, plural, constant, source_type] = match role {
        Role::Group => ["process group", "process-groups", "processGroups", "PROCESS_GROUP", "ProcessGroup"],
        Role::Processor => ["processor", "processors", "processors", "PROCESSOR", "Processor"],
        Role::Service => [
            "controller service",
            "controller-services",
            "controllerServices",
            "CONTROLLER_SERVICE",
            "ControllerService",
        ],
        Role::ReportingTask => {
            ["reporting task", "reporting-tasks", "reportingTasks", "REPORTING_TASK", "ReportingTask"]
        }
        Role::InputPort => ["input port", "input-ports", "inputPorts", "INPUT_PORT", "InputPort"],
        Role::OutputPort => ["output port", "output-ports", "outputPorts", "OUTPUT_PORT", "OutputPort"],
        Role::Funnel => ["funnel", "funnels", "funnels", "FUNNEL", "Funnel"],
        Role::RemoteGroup => [
            "remote process group",
            "remote-process-groups",
            "remoteProcessGroups",
            "REMOTE_PROCESS_GROUP",
            "RemoteProcessGroup",
        ],
        Role::RemoteInput => ["remote input port", "input-ports", "inputPorts", "REMOTE_INPUT_PORT", "InputPort"],
        Role::RemoteOutput => ["remote output port", "output-ports", "outputPorts", "REMOTE_OUTPUT_PORT", "OutputPort"],
        Role::Connection => ["connection", "connections", "connections", "CONNECTION", "Connection"],
        Role::Label => ["label", "labels", "labels", "LABEL", "Label"],
        Role::Context => {
            ["parameter context", "parameter-contexts", "parameterContexts", "PARAMETER_CONTEXT", "ParameterContext"]
        }
    };
    Words { noun, segment, plural, constant, source_type }
}

impl Item<'_> {
    pub fn words(self) -> Words {
        words(self.role())
    }
}

/// Such as `1,234`.
pub fn count(number: u64) -> String {
    match number {
        0..1000 => number.to_string(),
        _ => format!("{},{:03}", count(number / 1000), number % 1000),
    }
}

/// Such as `1.5 KB`.
pub fn size(bytes: u64) -> String {
    let units = [("TB", 40), ("GB", 30), ("MB", 20), ("KB", 10)];
    let (unit, shift) = units.into_iter().find(|(_, shift)| bytes > 1 << shift).unwrap_or(("bytes", 0));
    let hundredths = (bytes as f64 / (1u64 << shift) as f64 * 100.0).round() as u64;
    let fraction = format!(".{:02}", hundredths % 100);
    format!("{}{} {unit}", count(hundredths / 100), fraction.trim_end_matches('0').trim_end_matches('.'))
}

/// Such as `3 (1.5 KB)`.
pub fn amount(files: u64, bytes: u64) -> String {
    format!("{} ({})", count(files), size(bytes))
}

/// Such as `3 / 1.5 KB`.
pub fn backlog(files: u64, bytes: u64) -> String {
    format!("{} / {}", count(files), size(bytes))
}

/// Such as `01:02:03.004`.
pub fn span(ms: u64) -> String {
    format!("{:02}:{:02}:{:02}.{:03}", ms / 3_600_000, ms / 60_000 % 60, ms / 1000 % 60, ms % 1000)
}

pub fn time_of_day(wall_ms: i64) -> String {
    instant(wall_ms).strftime("%H:%M:%S UTC").to_string()
}

pub fn date_time(wall_ms: i64) -> String {
    instant(wall_ms).strftime("%m/%d/%Y %H:%M:%S UTC").to_string()
}

/// With milliseconds.
pub fn timestamp(wall_ms: i64) -> String {
    instant(wall_ms).strftime("%m/%d/%Y %H:%M:%S%.3f UTC").to_string()
}

pub fn instant(wall_ms: i64) -> jiff::Timestamp {
    jiff::Timestamp::from_millisecond(wall_ms).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn figures_are_written_as_nifi_writes_them() {
        assert_eq!([0, 1024, 1536, 10 << 20].map(size), ["0 bytes", "1,024 bytes", "1.5 KB", "10 MB"]);
        assert_eq!(amount(1_002_003, 1300), "1,002,003 (1.27 KB)");
        assert_eq!(
            (span(3_723_004), timestamp(86_400_050)),
            ("01:02:03.004".into(), "01/02/1970 00:00:00.050 UTC".into())
        );
    }
}
