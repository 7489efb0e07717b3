//! A processor's specification, which may depend on the FlowFile.

use super::{Kind, Transform};
use crate::json;
use penstock_api::{Context, DataSize, Error, Expr, Fault, FlowFile, Result};
use penstock_text::recent::Recent;
use penstock_text::resource;
use std::num::NonZero;
use std::sync::Arc;

pub enum Transforms {
    Fixed(Arc<Transform>),
    Varying(Kind, Expr, Recent<Arc<Transform>>),
}

impl Transforms {
    /// It takes the properties that NiFi's Jolt processors share.
    pub fn new(
        kind: Kind,
        spec: &Option<Expr>,
        class: &Option<String>,
        modules: &Option<String>,
        cache_size: NonZero<usize>,
    ) -> Result<Transforms, Fault> {
        if modules.as_ref().is_some_and(|modules| !modules.is_empty()) {
            return Err(Fault::unsupported("`Custom Module Directory` cannot be used, since Java cannot be loaded"));
        }
        let kind = class.as_deref().map_or(Ok(kind), Kind::named)?;
        match spec {
            Some(spec) if let Some(text) = spec.constant() => compile(kind, text).map(Transforms::Fixed),
            Some(spec) => Ok(Transforms::Varying(kind, spec.clone(), Recent::new(cache_size.get()))),
            None => compile(kind, "{}").map(Transforms::Fixed),
        }
    }

    pub async fn get(&self, file: &FlowFile, cx: &Context) -> Result<Arc<Transform>> {
        let (kind, text, recent) = match self {
            Transforms::Fixed(fixed) => return Ok(fixed.clone()),
            Transforms::Varying(kind, spec, recent) => (*kind, spec.text(file)?, recent),
        };
        if let Some(known) = recent.get(&text) {
            return Ok(known);
        }
        let compiled = if resource::names_file(&text) {
            let path = text.to_string();
            Box::pin(cx.blocking(move || compile(kind, &path))).await
        } else {
            compile(kind, &text)
        };
        Ok(recent.keep(&text, compiled.map_err(|fault| Error::data(fault.message))?))
    }
}

fn compile(kind: Kind, text: &str) -> Result<Arc<Transform>, Fault> {
    let read = |text: String| json::parse(&text, &json::with_comments(DataSize(u64::MAX))).map_err(Fault::invalid);
    let transform = resource::read(text).and_then(read).and_then(|spec| Transform::new(kind, &spec));
    transform.map(Arc::new).map_err(|fault| fault.context("`Jolt Specification`"))
}
