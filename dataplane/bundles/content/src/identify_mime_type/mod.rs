mod custom;
mod preset;
mod text;
mod types;

use penstock_api::{Attribute, Choice, Component, Context, Fault, FlowFile, Processor, Relationship, Result, Settings};
use types::Types;

/// Works out the media type of content from its first 64 KB, and from its filename.
///
/// The content decides. The filename only picks a more special type, such as CSV for text. About a hundred common
/// types are built in, under the names that Apache Tika gives them in NiFi.
#[derive(Component)]
#[component(
    nifi = "org.apache.nifi.processors.standard.IdentifyMimeType",
    check = IdentifyMimeType::prepare,
    migrate = IdentifyMimeType::migrate_configuration
)]
pub struct IdentifyMimeType {
    /// Whether the filename counts.
    #[property("Use Filename In Detection", was = "use-filename-in-detection", default = "true")]
    uses_filename: bool,
    /// Which types are known.
    #[property("Config Strategy", was = "config-strategy", default = "Preset")]
    strategy: Strategy,
    /// Types in Tika's `mime-info` XML, or the path of a file that has them.
    #[property("Custom MIME Configuration", when = strategy != Strategy::Preset, required)]
    custom: Option<String>,
    /// Every FlowFile.
    success: Relationship,
    /// The type, or `application/octet-stream`.
    #[writes("mime.type")]
    mime_type: Attribute,
    /// The type's usual extension with its dot, or nothing.
    #[writes("mime.extension")]
    extension: Attribute,
    /// For `text/*`: the Unicode encoding that it is in, or else `ISO-8859-1` or `windows-1252`.
    #[writes("mime.charset")]
    charset: Attribute,
    #[state]
    types: Types,
}

#[derive(Choice, Clone, Copy, PartialEq)]
enum Strategy {
    /// Those that are built in.
    Preset,
    /// Only yours.
    Replace,
    /// Yours, and those that are built in.
    Merge,
}

impl Processor for IdentifyMimeType {
    async fn process(&self, file: &mut FlowFile, _: &Context) -> Result<Relationship> {
        const HEAD_BYTES: u64 = 64 << 10;
        let head = file.content().slice(0..HEAD_BYTES).bytes().await?;
        let name = self.types.identify(&head, file.get(Attribute::FILENAME).filter(|_| self.uses_filename));
        file.set(self.mime_type, name).set(self.extension, self.types.extension(name));
        if name.starts_with("text/") && !head.is_empty() {
            file.set(self.charset, text::charset(&head));
        }
        Ok(self.success)
    }
}

impl IdentifyMimeType {
    fn migrate_configuration(settings: &mut Settings) {
        for old in ["config-file", "Config File", "config-body", "Config Body"] {
            let has_strategy = settings.get("Config Strategy").or(settings.get("config-strategy")).is_some();
            if settings.get(old).is_some() {
                settings.rename(old, "Custom MIME Configuration");
                (!has_strategy).then(|| settings.set("Config Strategy", "Replace"));
            }
            settings.remove(old);
        }
    }

    fn prepare(&mut self) -> Result<(), Fault> {
        let mut types = self.custom.as_deref().map(custom::load).transpose()?.unwrap_or_default();
        if self.strategy != Strategy::Replace {
            types.extend(preset::types());
        }
        self.types = Types::new(types);
        Ok(())
    }
}
