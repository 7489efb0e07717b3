//! The request that the properties and a FlowFile make.

use super::{Encoding, FORM_PREFIX, InvokeHttp};
use crate::client::{Body, Request, parse_url};
use penstock_api::expression::Scope;
use penstock_api::{Content, Context, Expr, FlowFile, Key};
use std::io;

impl InvokeHttp {
    pub(super) fn method(&self, scope: &dyn Scope) -> io::Result<String> {
        Ok(text(&self.method, scope)?.to_ascii_uppercase())
    }

    pub(super) fn request(&self, cx: &Context, file: Option<&FlowFile>, url: &str) -> io::Result<Request> {
        let scope = scope(file);
        let mut request = Request::new(&self.method(scope)?, parse_url(url)?);
        if let Some(agent) = &self.user_agent {
            request.add("User-Agent", text(agent, scope)?);
        }
        if self.sends_date {
            let now = jiff::Timestamp::from_millisecond(cx.wall_ms()).unwrap_or_default();
            request.add("Date", now.strftime("%a, %d %b %Y %H:%M:%S GMT").to_string());
        }
        for (name, value) in self.extras.iter().filter(|(name, _)| !name.starts_with(FORM_PREFIX)) {
            request.add(name, text(value, scope)?);
        }
        if let (Some(names), Some(file)) = (&self.header_names, file) {
            for (name, value) in file.attributes() {
                let is_withheld =
                    name == "path" || (name.starts_with("invokehttp.") && name != "invokehttp.request.duration");
                if !is_withheld && names.matches(name.trim()).map_err(io::Error::other)? {
                    request.add(name.trim(), value.trim());
                }
            }
        }
        if let Some(file) = file.filter(|_| has_body(&request.method)) {
            self.attach(file, &mut request)?;
        }
        Ok(request)
    }

    fn attach(&self, file: &FlowFile, request: &mut Request) -> io::Result<()> {
        let content_type = Some(text(&self.content_type, file)?).filter(|text| !text.is_empty());
        let content_type = content_type.unwrap_or("application/octet-stream".into());
        let pieces = match self.form(file, &content_type)? {
            Some((boundary, pieces)) => {
                request.set("Content-Type", format!("multipart/form-data; boundary={boundary}"));
                pieces
            }
            None if self.sends_body => {
                request.set("Content-Type", content_type);
                vec![file.content().clone()]
            }
            None => vec![],
        };
        let compression = (self.encoding == Encoding::Gzip && !pieces.is_empty()).then_some(6);
        if compression.is_some() {
            request.set("Content-Encoding", "gzip");
        }
        request.body = Some(Body {
            is_chunked: self.is_chunked && !pieces.is_empty(),
            pieces,
            compression,
            bytes_per_second: None,
        });
        Ok(())
    }

    /// The boundary and the body, if there is a form to send.
    fn form(&self, file: &FlowFile, content_type: &str) -> io::Result<Option<(String, Vec<Content>)>> {
        let fields = self.extras.iter().filter_map(|(name, value)| Some((name.strip_prefix(FORM_PREFIX)?, value)));
        let form_name = self.form_name.as_ref().filter(|_| self.sends_body);
        if form_name.is_none() && fields.clone().next().is_none() {
            return Ok(None);
        }
        let boundary = crate::token::unguessable();
        let escape = |text: &str| text.replace('\r', "%0D").replace('\n', "%0A");
        let quote = |text: &str| format!("\"{}\"", escape(text).replace('"', "%22"));
        let opening = |name: &str| format!("--{boundary}\r\nContent-Disposition: form-data; name={}", quote(name));
        let mut start = String::new();
        for (name, value) in fields {
            let value = value.eval(file).map_err(unusable)?;
            start += &format!("{}\r\nContent-Length: {}\r\n\r\n{value}\r\n", opening(name), value.len());
        }
        let (mut content, mut end) = (Content::default(), format!("--{boundary}--\r\n"));
        if let Some(name) = form_name {
            let filename = file.get(Key::FILENAME).filter(|_| self.sends_filename);
            let filename = filename.map(|name| format!("; filename={}", quote(name))).unwrap_or_default();
            start +=
                &format!("{}{filename}\r\nContent-Type: {}\r\n", opening(&text(name, file)?), escape(content_type));
            start += &format!("Content-Length: {}\r\n\r\n", file.size());
            (content, end) = (file.content().clone(), format!("\r\n{end}"));
        }
        Ok(Some((boundary, vec![Content::inline(start.as_bytes()), content, Content::inline(end.as_bytes())])))
    }
}

pub fn has_body(method: &str) -> bool {
    matches!(method, "POST" | "PUT" | "PATCH")
}

pub fn scope(file: Option<&FlowFile>) -> &dyn Scope {
    file.map_or(&(), |file| file)
}

pub fn text(expr: &Expr, scope: &dyn Scope) -> io::Result<String> {
    expr.text(scope).map(|text| text.trim().to_owned()).map_err(unusable)
}

fn unusable(error: penstock_api::Error) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidInput, error.to_string())
}
