//! Events for a terminal.

use crate::client::field;
use serde_json::Value;
use std::io::{Result, Write};

pub fn list(out: &mut impl Write, events: &Value, as_json: bool, has_more: bool) -> Result<()> {
    let events = events.as_array().map_or(&[][..], Vec::as_slice);
    if as_json {
        events.iter().try_for_each(|event| writeln!(out, "{event}"))?;
    } else {
        let heads = ["EVENT", "TIME", "TYPE", "COMPONENT", "UUID", "SIZE", "FILENAME"].map(String::from);
        let rows: Vec<[String; 7]> = [heads].into_iter().chain(events.iter().map(row)).collect();
        let widths: [usize; 6] =
            std::array::from_fn(|at| rows.iter().map(|row| row[at].chars().count()).max().unwrap_or(0));
        for row in &rows {
            let padded: String = row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}  ")).collect();
            writeln!(out, "{}", (padded + &row[6]).trim_end())?;
        }
    }
    if has_more {
        out.flush()?;
        eprintln!("there are more events; raise --limit, or narrow the question");
    }
    Ok(())
}

pub fn one(out: &mut impl Write, event: &Value, as_json: bool) -> Result<()> {
    if as_json {
        return writeln!(out, "{event}");
    }
    let text = |key: &str| field(&event[key]);
    let content = |side: &str| match text(&format!("{side}ContentClaimFileSize")) {
        size if !size.is_empty() && event[format!("{side}ContentAvailable")] == false => {
            size + ", no longer in the archive"
        }
        size => size,
    };
    let parents: Vec<String> = event["parentUuids"].as_array().into_iter().flatten().map(field).collect();
    let lines = [
        ("Event", format!("{} {}", text("eventId"), text("eventType"))),
        ("Time", text("eventTimestamp")),
        ("Component", format!("{} ({})", text("componentName"), text("componentType"))),
        ("FlowFile", text("flowFileUuid")),
        ("Parents", parents.join(" ")),
        ("Relationship", text("relationship")),
        ("Transit URI", text("transitUri")),
        ("Details", text("details")),
        ("Input", content("input")),
        ("Output", content("output")),
        ("Replay", if event["replayAvailable"] == true { "possible".into() } else { text("replayExplanation") }),
    ];
    lines.iter().filter(|line| !line.1.is_empty()).try_for_each(|(name, value)| writeln!(out, "{name:13} {value}"))?;
    let caveat =
        if event["attributesComplete"] == false { ", without those that were set by deleted events" } else { "" };
    writeln!(out, "Attributes{caveat}")?;
    for attribute in event["attributes"].as_array().into_iter().flatten() {
        let (name, before, after) = (field(&attribute["name"]), &attribute["previousValue"], &attribute["value"]);
        let marked = if before == after { vec![(' ', after)] } else { vec![('-', before), ('+', after)] };
        for (mark, value) in marked.into_iter().filter(|it| !it.1.is_null()) {
            writeln!(out, "{mark} {name}: {}", field(value))?;
        }
    }
    Ok(())
}

fn row(event: &Value) -> [String; 7] {
    let text = |key: &str| field(&event[key]);
    let filename =
        event["attributes"].as_array().into_iter().flatten().find(|attribute| attribute["name"] == "filename");
    // A FlowFile's name is its uuid until it is given one.
    let filename = filename.map(|it| field(&it["value"])).filter(|name| *name != text("flowFileUuid"));
    let [id, time, kind, component] = ["eventId", "eventTimestamp", "eventType", "componentName"].map(text);
    [id, time, kind, component, text("flowFileUuid"), text("fileSize"), filename.unwrap_or_default()]
}
