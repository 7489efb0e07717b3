//! Writing NiFi's three formats that hold FlowFiles with their attributes.

use crate::tar_layout;
use penstock_api::{Context, FlowFile, Result, Writer};
use penstock_site_to_site::package;
use std::fmt::Write;

/// The entries of a version 1 package, which is a TAR archive.
pub const ATTRIBUTES_ENTRY: &str = "flowfile.attributes";
pub const CONTENT_ENTRY: &str = "flowfile.content";

#[derive(Clone, Copy, PartialEq)]
pub enum Version {
    V1,
    /// Version 3 without the magic.
    V2,
    V3,
}

impl Version {
    pub fn mime_type(self) -> &'static str {
        match self {
            Version::V1 => "application/flowfile-v1",
            Version::V2 => "application/flowfile-v2",
            Version::V3 => package::MIME_TYPE,
        }
    }
}

pub async fn write(version: Version, files: &[FlowFile], writer: &mut Writer, cx: &Context) -> Result<()> {
    let mut header = vec![];
    for file in files {
        if version == Version::V1 {
            write_tar(file, writer, cx).await?;
        } else {
            header.clear();
            package::encode_header(&mut header, file.attributes(), file.size())?;
            writer.write(&header[if version == Version::V2 { package::MAGIC.len() } else { 0 }..]).await?;
            writer.copy(file.content()).await?;
        }
        cx.breathe().await;
    }
    Ok(())
}

async fn write_tar(file: &FlowFile, writer: &mut Writer, cx: &Context) -> Result<()> {
    let mut xml = String::from(concat!(
        r#"<?xml version="1.0" encoding="UTF-8"?><!DOCTYPE properties"#,
        "\n  SYSTEM \"http://java.sun.com/dtd/properties.dtd\">\n<properties>"
    ));
    for (name, value) in file.attributes() {
        write!(xml, "\n  <entry key=\"{}\">{}</entry>", escape(name), escape(value))?;
    }
    xml.push_str("</properties>");
    let attributes = cx.content(xml.as_bytes()).await?;
    for (name, content) in [(ATTRIBUTES_ENTRY, &attributes), (CONTENT_ENTRY, file.content())] {
        writer.write(&tar_layout::header(name, content.size(), tar_layout::DEFAULT_MODE, cx.wall_ms())?).await?;
        writer.copy(content).await?;
        writer.write(tar_layout::padding(content.size())).await?;
    }
    Ok(writer.write(tar_layout::END).await?)
}

fn escape(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for character in text.chars().filter(|character| *character != '\0') {
        match character {
            '&' | '<' | '>' | '"' | '\x01'..'\x20' => drop(write!(escaped, "&#{};", u32::from(character))),
            _ => escaped.push(character),
        }
    }
    escaped
}
