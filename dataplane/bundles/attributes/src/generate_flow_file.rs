use penstock_api::{
    Charset, Choice, Component, Content, Context, DataSize, Driver, Dynamic, Expr, Fault, Key, Relationship, Result,
};
use std::num::NonZero;

/// Makes FlowFiles of random bytes or of your own text, for tests and for starting a flow on a schedule.
#[derive(Component)]
#[component(nifi = "org.apache.nifi.processors.standard.GenerateFlowFile", input = Forbidden, check = Self::check)]
pub struct GenerateFlowFile {
    /// How much random content each has.
    #[property("File Size", default = "0B", expression = Environment)]
    size: DataSize,
    /// How many to make in each run.
    #[property("Batch Size", default = "1")]
    batch: NonZero<u32>,
    /// What the random content is made of.
    #[property("Data Format", default = "Text")]
    format: Format,
    /// Whether each gets random content of its own. Otherwise they share one copy, which is much faster.
    #[property("Unique FlowFiles", default = "false")]
    is_unique: bool,
    /// The content, in place of random text. It is evaluated once in each run.
    #[property("Custom Text", was = "generate-ff-custom-text")]
    text: Option<Expr>,
    /// How the custom text is encoded.
    #[property("Character Set", was = "character-set", default = "UTF-8")]
    charset: Charset,
    /// The value of `mime.type`.
    #[property("Mime Type", was = "mime-type")]
    mime_type: Option<String>,
    /// An attribute to set. It is evaluated once in each run.
    #[dynamic]
    attributes: Dynamic<Expr>,
    /// Every FlowFile.
    success: Relationship,
}

#[derive(Choice, Clone, Copy, PartialEq)]
enum Format {
    /// Printable ASCII, tabs and line feeds.
    Text,
    /// Any bytes.
    Binary,
}

impl Driver for GenerateFlowFile {
    async fn run(&self, cx: &Context) -> Result<()> {
        let shared = if self.is_unique || self.text.is_some() {
            Content::default()
        } else {
            self.random(cx, cx.node_id()).await?
        };
        while cx.scheduled().await {
            let mut session = cx.begin().await?;
            // Runs that no schedule keeps apart share a commit.
            for _ in 0..if cx.is_paced() || self.is_unique { 1 } else { 64 } {
                let content = match &self.text {
                    Some(text) => cx.content(&self.charset.encode(&text.text(&())?)).await?,
                    None => shared.clone(),
                };
                let values = self.attributes.iter().map(|(name, value)| Ok((Key::new(name), value.text(&())?)));
                let mut values = values.collect::<Result<Vec<_>>>()?;
                values.extend(self.mime_type.as_ref().map(|mime_type| (Key::MIME_TYPE, mime_type.into())));
                for _ in 0..self.batch.get() {
                    let content = if self.is_unique { self.random(cx, cx.random()).await? } else { content.clone() };
                    let mut file = session.create(content);
                    values.iter().for_each(|(key, value)| _ = file.set(*key, value));
                    session.route(file, self.success);
                    if session.is_full() {
                        session.commit().await?;
                        cx.give_way().await;
                        session = cx.begin().await?;
                    }
                }
            }
            session.commit().await?;
        }
        Ok(())
    }
}

impl GenerateFlowFile {
    fn check(&mut self) -> Result<(), Fault> {
        if self.text.is_some() && (self.is_unique || self.format != Format::Text) {
            return Err(Fault::invalid("`Custom Text` needs `Data Format: Text` and `Unique FlowFiles: false`"));
        }
        Ok(())
    }

    async fn random(&self, cx: &Context, seed: u64) -> Result<Content> {
        const TEXT: &[u8] =
            b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789!@#$%^&*()-_=+/?.,';:\"<>\n\t ";
        let (mut random, mut writer) = (fastrand::Rng::with_seed(seed), cx.writer());
        let mut stretch = vec![0; self.size.0.min(64 << 10) as usize];
        while writer.size() < self.size.0 {
            stretch.truncate((self.size.0 - writer.size()).try_into().unwrap_or(usize::MAX));
            random.fill(&mut stretch);
            if self.format == Format::Text {
                stretch.iter_mut().for_each(|byte| *byte = TEXT[(usize::from(*byte) * TEXT.len()) >> 8]);
            }
            writer.write(&stretch).await?;
            cx.breathe().await;
        }
        Ok(writer.finish().await?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use penstock_api::{Entry, Event, Output, Runner, Setup};

    fn generate(properties: &[(&str, &str)]) -> Vec<Output> {
        Runner::driver::<GenerateFlowFile>(properties).run().files("success")
    }

    #[test]
    fn random_content_has_its_size_and_format_and_is_shared_unless_unique() {
        for (unique, format) in [("false", "Text"), ("true", "Binary")] {
            let files = generate(&[
                ("File Size", "100 KB"),
                ("Batch Size", "2"),
                ("Unique FlowFiles", unique),
                ("Data Format", format),
            ]);
            assert_eq!(files.iter().map(|file| file.content.len()).collect::<Vec<_>>(), [102_400; 2]);
            assert_eq!(files[0].content == files[1].content, unique == "false");
            assert_eq!(files[0].content.is_ascii(), format == "Text");
        }
    }

    #[test]
    fn custom_text_and_attributes_are_evaluated_once_a_run() {
        let properties = [
            ("Custom Text", "é"),
            ("character-set", "ISO-8859-1"),
            ("Mime Type", "a/b"),
            ("run", "${UUID()}"),
            ("Batch Size", "2"),
        ];
        let mut runner = Runner::driver::<GenerateFlowFile>(&properties);
        let files = runner.run().advance(Runner::SOURCE_PERIOD).files("success");
        assert!(files.iter().all(|file| file.content == [0xe9] && file.get("mime.type") == Some("a/b")));
        assert!(files[0].get("run") == files[1].get("run") && files[1].get("run") != files[2].get("run"));
        assert_eq!(runner.events().into_iter().map(|event| event.0).collect::<Vec<_>>(), [Event::Create; 4]);
    }

    #[test]
    fn custom_text_cannot_be_unique() {
        let setup =
            Setup::new(Entry::driver::<GenerateFlowFile>(), &[("Custom Text", "a"), ("Unique FlowFiles", "true")]);
        assert!(setup.problems()[0].contains("`Custom Text` needs"));
    }
}
