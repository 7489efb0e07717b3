//! Turning a POST into FlowFiles.

use super::{ListenHttp, packages};
use crate::http::refusal::Refusal;
use crate::http::server::Call;
use crate::http::{header_text, multipart};
use hyper::header::{CONTENT_TYPE, HeaderValue};
use hyper::{HeaderMap, StatusCode};
use penstock_api::{FlowFile, Key, Origin, Session};
use std::cell::RefCell;

/// A connection's last path and `Host`, and the attributes that its requests for them share.
pub type LastOrigin = RefCell<Option<(String, Vec<u8>, Origin)>>;

/// What a request's headers say of it.
#[derive(Default)]
pub struct Upload {
    pub wants_hold: bool,
    format: Format,
    is_gzip: bool,
    filename: Option<String>,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Format {
    #[default]
    Plain,
    Form,
    PackageV1,
    PackageV2,
    PackageV3,
}

impl ListenHttp {
    /// Routes the request's FlowFiles in the session.
    pub(super) async fn receive(
        &self,
        call: &mut Call<'_>,
        last: &LastOrigin,
        session: &mut Session,
    ) -> Result<Upload, Refusal> {
        let (upload, host) = Upload::of(&call.head.headers);
        let origin = self.origin(call, host, last);
        if upload.is_gzip {
            call.body.gunzip();
        }
        if upload.format == Format::Plain {
            let mut file = session.receive(&origin, call.body.store().await?);
            upload.filename.iter().for_each(|name| _ = file.set(Key::FILENAME, name));
            self.copy(self.chosen_headers(call), &mut file);
            session.route(file, self.success);
        } else {
            Box::pin(self.receive_many(call, &upload, &origin, session)).await?;
        }
        Ok(upload)
    }

    async fn receive_many(
        &self,
        call: &mut Call<'_>,
        upload: &Upload,
        origin: &Origin,
        session: &mut Session,
    ) -> Result<(), Refusal> {
        match upload.format {
            Format::Form => {
                let content_type = call.head.headers.get(CONTENT_TYPE).map_or(&[][..], HeaderValue::as_bytes);
                let parts = multipart::store(call.cx, &mut call.body, content_type, self.max_multipart.0).await?;
                for (part, number) in parts.iter().zip(1..) {
                    let mut file = session.receive(origin, part.content.clone());
                    self.copy(self.chosen_headers(call), &mut file);
                    part.describe(&mut file, number, parts.len());
                    session.route(file, self.success);
                }
            }
            Format::PackageV1 => {
                let advice = "version 1 packages are not read; send application/flowfile-v3";
                return Err(Refusal::new(StatusCode::UNSUPPORTED_MEDIA_TYPE, advice));
            }
            _ => {
                let files = packages::store(call.cx, &mut call.body, upload.format == Format::PackageV2).await?;
                // These are stored once for all of the FlowFiles, unless they must hide the package's own.
                let headers: Vec<_> = self.chosen_headers(call).filter(|(name, _)| !self.is_own(name)).collect();
                let origin = headers.iter().fold(origin.clone(), |origin, (name, value)| origin.with(*name, value));
                let is_kept = |name: &str| !headers.iter().any(|header| header.0 == name);
                for (attributes, content) in files {
                    let mut file = session.receive(&origin, content);
                    self.copy(attributes.iter().filter(|(name, _)| is_kept(name)), &mut file);
                    if attributes.get("filename").is_none_or(|name| name.trim().is_empty()) {
                        upload.filename.iter().for_each(|name| _ = file.set(Key::FILENAME, name));
                    }
                    session.route(file, self.success);
                    call.cx.breathe().await;
                }
            }
        }
        Ok(())
    }

    /// Last first, so that the first of a name counts.
    fn chosen_headers<'a>(&'a self, call: &'a Call<'_>) -> impl Iterator<Item = (&'a str, &'a str)> {
        let is_chosen = |name| self.header_names.as_ref().is_some_and(|names| names.matches(name).unwrap_or(false));
        call.headers.iter().rev().map(|(name, value)| (&**name, &**value)).filter(move |header| is_chosen(header.0))
    }

    fn copy<'a>(&self, attributes: impl Iterator<Item = (&'a str, &'a str)>, file: &mut FlowFile) {
        attributes.filter(|(name, _)| !self.is_own(name)).for_each(|(name, value)| _ = file.set(name, value));
    }

    /// A client must not be able to say who it is.
    fn is_own(&self, name: &str) -> bool {
        [self.source_host, self.request_uri, self.user_dn, self.issuer_dn].iter().any(|key| key.name() == name)
    }

    fn origin(&self, call: &Call<'_>, host: &[u8], last: &LastOrigin) -> Origin {
        let (path, mut last) = (call.head.uri.path(), last.borrow_mut());
        last.take_if(|last| last.0 != path || last.1 != host);
        let make = || {
            let names = call.peer.names.as_ref();
            let origin = Origin::new(&call.url())
                .with(self.source_host, &call.peer.address.ip().to_string())
                .with(self.request_uri, path)
                .with(self.user_dn, names.map_or("none", |names| &names.subject))
                .with(self.issuer_dn, names.map_or("none", |names| &names.issuer));
            (path.to_owned(), host.to_vec(), origin)
        };
        last.get_or_insert_with(make).2.clone()
    }
}

impl Upload {
    /// With the `Host`. One pass is cheaper than looking each header up.
    fn of(headers: &HeaderMap) -> (Upload, &[u8]) {
        let (mut upload, mut host) = (Upload::default(), &[][..]);
        for (name, value) in headers {
            let value = value.as_bytes();
            match name.as_str() {
                "host" => host = value,
                "content-type" if multipart::is_form(value) => upload.format = Format::Form,
                "content-type" => {
                    upload.format = match value.strip_prefix(b"application/flowfile") {
                        Some(b"-v3") => Format::PackageV3,
                        Some(b"-v2") => Format::PackageV2,
                        Some(_) => Format::PackageV1,
                        None => Format::Plain,
                    }
                }
                "content-encoding" => upload.is_gzip |= value.eq_ignore_ascii_case(b"gzip"),
                "flowfile-gzipped" => upload.is_gzip |= value.eq_ignore_ascii_case(b"true"),
                "x-prefer-acknowledge-uri" => upload.wants_hold = value.eq_ignore_ascii_case(b"true"),
                "filename" if !value.is_empty() => _ = upload.filename.get_or_insert_with(|| header_text(value)),
                _ => {}
            }
        }
        (upload, host)
    }
}
