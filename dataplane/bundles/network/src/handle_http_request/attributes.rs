//! A request as attributes, by the names that a Java servlet gives them.

use super::HandleHttpRequest;
use crate::http::multipart::Part;
use crate::http::server::Call;
use crate::http::{header, parameter};
use hyper::http::uri::Authority;
use penstock_api::{Charset, Content, FromText, Origin, Result};

type Fields = Vec<(String, String)>;

impl HandleHttpRequest {
    /// Those of the body that `Parameters to Attributes` asks for.
    pub(super) async fn form_fields(
        &self,
        call: &Call<'_>,
        content: Option<&Content>,
        parts: &[Part],
    ) -> Result<Fields> {
        const MAX_BYTES: u64 = 200 << 10;
        let (mut fields, charset) = (Fields::new(), self.charset_of(call));
        let is_form = header(&call.headers, "content-type")
            .is_some_and(|kind| kind.starts_with("application/x-www-form-urlencoded"));
        if let Some(content) =
            content.filter(|content| is_form && !self.parameters.is_empty() && content.size() <= MAX_BYTES)
        {
            fields.extend(pairs(&content.bytes().await?, charset));
        }
        for name in self.parameters.iter() {
            if let Some(part) = parts.iter().find(|part| part.is_field(name) && part.content.size() <= MAX_BYTES) {
                fields.push((name.clone(), charset.decode(&part.content.bytes().await?).into_owned()));
            }
        }
        Ok(fields)
    }

    /// `path` is decoded. The last attribute of a name counts.
    pub(super) fn describe(&self, call: &Call<'_>, path: &str, id: &str, form: &Fields) -> (Origin, Fields) {
        let (peer, uri, charset) = (call.peer, &call.head.uri, self.charset_of(call));
        let (remote, local) = (peer.address.ip().to_string(), peer.local.ip().to_string());
        let host = header(&call.headers, "host").and_then(|host| host.parse::<Authority>().ok());
        let usual_port = if peer.scheme == "https" { 443 } else { 80 };
        let port = host.as_ref().map_or(peer.local.port(), |host| host.port_u16().unwrap_or(usual_port)).to_string();

        let mut all = Fields::new();
        let mut set = |name: &str, value: &str| all.push((name.into(), value.into()));
        for (name, value) in call.headers.iter().rev() {
            set(&format!("http.headers.{name}"), value);
        }
        let cookies = call.headers.iter().filter(|header| header.0 == "Cookie").flat_map(|header| header.1.split(';'));
        for (name, value) in cookies.filter_map(|cookie| cookie.trim().split_once('=')) {
            set(&format!("http.cookie.{name}.value"), value.trim_matches('"'));
            set(&format!("http.cookie.{name}.max.age"), "-1");
            set(&format!("http.cookie.{name}.secure"), "false");
            if name == "JSESSIONID" {
                set("http.requested.session.id", value);
            }
        }
        let query: Fields = pairs(uri.query().unwrap_or_default().as_bytes(), charset).collect();
        uri.query().into_iter().for_each(|query| set("http.query.string", &decode(query.as_bytes(), charset)));
        query.iter().for_each(|(name, value)| set(&format!("http.query.param.{name}"), value));
        for (name, value) in
            self.parameters.iter().filter_map(|name| query.iter().chain(form).find(|field| field.0 == *name))
        {
            set(&format!("http.param.{name}"), value);
        }
        if let Some(kind) = header(&call.headers, "content-type") {
            set(self.mime_type.name(), kind);
            encoding(kind).into_iter().for_each(|charset| set("http.character.encoding", &charset));
        }
        if let Some(names) = &peer.names {
            set(self.subject.name(), &names.subject);
            set(self.issuer.name(), &names.issuer);
            for (place, (kind, name)) in names.alternatives.iter().enumerate() {
                set(&format!("http.certificate.sans.{place}.nameType"), kind);
                set(&format!("http.certificate.sans.{place}.name"), name);
            }
        }
        let language = header(&call.headers, "accept-language").and_then(|list| list.split([',', ';']).next());
        let plain = [
            (self.context_id.name(), id),
            ("http.method", call.head.method.as_str()),
            ("http.protocol", &format!("{:?}", call.head.version)),
            ("http.request.uri", uri.path()),
            ("http.request.url", &call.url()),
            ("http.servlet.path", path),
            ("http.context.path", ""),
            ("http.dispatcher.type", "REQUEST"),
            ("http.locale", &language.map_or("en_US".into(), |language| language.trim().replace('-', "_"))),
            ("http.remote.addr", &remote),
            ("http.remote.host", &remote),
            ("http.local.addr", &local),
            ("http.local.name", &local),
            ("http.server.name", host.as_ref().map_or(&local, |host| host.host())),
            ("http.server.port", &port),
        ];
        plain.iter().for_each(|(name, value)| set(name, value));
        (Origin::new(&format!("{}://{remote}@{local}:{port}{}", peer.scheme, uri.path())), all)
    }

    fn charset_of(&self, call: &Call<'_>) -> Charset {
        let named = header(&call.headers, "content-type").and_then(|kind| parameter(kind, "charset"));
        named.and_then(|name| Charset::from_text(&name).ok()).unwrap_or(self.charset)
    }
}

/// The one that a media type names, or else the one that NiFi's server takes it to have.
fn encoding(content_type: &str) -> Option<String> {
    let assumed = || match &*content_type.split(';').next()?.trim().to_ascii_lowercase() {
        "application/json" | "text/json" => Some("UTF-8".into()),
        _ => None,
    };
    let usual = |name: String| {
        ["UTF-8", "ISO-8859-1"].into_iter().find(|usual| usual.eq_ignore_ascii_case(&name)).map_or(name, String::from)
    };
    parameter(content_type, "charset").map(usual).or_else(assumed)
}

fn pairs(query: &[u8], charset: Charset) -> impl Iterator<Item = (String, String)> {
    query.split(|byte| *byte == b'&').filter(|pair| !pair.is_empty()).map(move |pair| {
        let mut halves = pair.splitn(2, |byte| *byte == b'=').map(|half| decode(half, charset));
        (halves.next().unwrap_or_default(), halves.next().unwrap_or_default())
    })
}

fn decode(text: &[u8], charset: Charset) -> String {
    let spaced: Vec<u8> = text.iter().map(|byte| if *byte == b'+' { b' ' } else { *byte }).collect();
    charset.decode(&percent_encoding::percent_decode(&spaced).collect::<Vec<_>>()).into_owned()
}
