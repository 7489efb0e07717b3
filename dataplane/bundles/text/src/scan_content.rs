use crate::resource;
use aho_corasick::AhoCorasick;
use penstock_api::{Attribute, Choice, Component, Context, Error, Fault, FlowFile, Processor, Relationship, Result};
use std::cell::{Cell, RefCell};
use std::io;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::{Duration, SystemTime};

/// Looks in the content for any term of a dictionary.
///
/// Content of any size streams. The dictionary is at most 64 MB, and a change to it is noticed within a minute.
#[derive(Component)]
#[component(nifi = "org.apache.nifi.processors.standard.ScanContent", routing, check = ScanContent::check)]
pub struct ScanContent {
    /// The file of terms.
    #[property("Dictionary File")]
    path: PathBuf,
    /// How the terms are written.
    #[property("Dictionary Encoding", default = "text")]
    encoding: Encoding,
    /// FlowFiles that hold a term.
    matched: Relationship,
    /// All other FlowFiles.
    unmatched: Relationship,
    /// The term that ends first in the content.
    #[writes("matching.term")]
    term: Attribute,
    #[state]
    dictionary: RefCell<Option<Rc<Dictionary>>>,
    #[state]
    next_look: Cell<Duration>,
}

#[derive(Choice, Clone, Copy)]
enum Encoding {
    /// One on each line, in UTF-8. As in NiFi, an empty line ends the dictionary.
    #[choice("text")]
    Text,
    /// Each after its length, as four big-endian bytes.
    #[choice("binary")]
    Binary,
}

struct Dictionary {
    terms: AhoCorasick,
    modified: SystemTime,
}

impl Processor for ScanContent {
    async fn process(&self, file: &mut FlowFile, cx: &Context) -> Result<Relationship> {
        let dictionary = self.dictionary(cx).await?;
        let overlap = dictionary.terms.max_pattern_len().saturating_sub(1);
        let (mut reader, mut window) = (file.content().reader(), vec![]);
        while let Some(bytes) = reader.next().await? {
            for piece in bytes.chunks(overlap.max(128 << 10)) {
                // What stays may begin a term that ends in this piece.
                window.drain(..window.len().saturating_sub(overlap));
                window.extend_from_slice(piece);
                if let Some(found) = dictionary.terms.find(&window) {
                    file.set(self.term, String::from_utf8_lossy(&window[found.range()]));
                    return Ok(self.matched);
                }
                cx.breathe().await;
            }
        }
        Ok(self.unmatched)
    }
}

impl ScanContent {
    fn check(&mut self) -> Result<(), Fault> {
        let missing = || Fault::environment(format_args!("the dictionary file {:?} does not exist", self.path));
        self.path.is_file().then_some(()).ok_or_else(missing)
    }

    async fn dictionary(&self, cx: &Context) -> Result<Rc<Dictionary>> {
        if cx.now() >= self.next_look.get() {
            let (path, encoding) = (self.path.clone(), self.encoding);
            let known = self.dictionary.borrow().as_ref().map(|dictionary| dictionary.modified);
            let loaded = cx.blocking(move || load(&path, encoding, known)).await;
            if let Some(dictionary) =
                loaded.map_err(|error| Error::retry(format_args!("cannot read {:?}: {error}", self.path)))?
            {
                self.dictionary.replace(Some(Rc::new(dictionary)));
            }
            self.next_look.set(cx.now() + Duration::from_secs(60));
        }
        Ok(self.dictionary.borrow().clone().expect("loaded at the first look"))
    }
}

/// `None` if it has not changed.
fn load(path: &Path, encoding: Encoding, known: Option<SystemTime>) -> io::Result<Option<Dictionary>> {
    let modified = path.metadata()?.modified()?;
    if known == Some(modified) {
        return Ok(None);
    }
    let bytes = match (resource::read_file(path)?, encoding) {
        (bytes, Encoding::Text) => encoding_rs::UTF_8.decode(&bytes).0.into_owned().into_bytes(),
        (bytes, Encoding::Binary) => bytes,
    };
    let (mut terms, mut rest) = (vec![], &bytes[..]);
    while !rest.is_empty() {
        let term;
        (term, rest) = match encoding {
            Encoding::Text => match rest.split_at(memchr::memchr2(b'\n', b'\r', rest).unwrap_or(rest.len())) {
                ([], _) => break,
                (term, [b'\r', b'\n', rest @ ..] | [_, rest @ ..] | rest) => (term, rest),
            },
            Encoding::Binary => (rest.split_first_chunk())
                .and_then(|(length, rest)| rest.split_at_checked(u32::from_be_bytes(*length) as usize))
                .ok_or_else(|| io::Error::other("its last term is cut short"))?,
        };
        terms.extend(Some(term).filter(|term| !term.is_empty()));
    }
    Ok(Some(Dictionary { terms: AhoCorasick::new(terms).map_err(io::Error::other)?, modified }))
}
