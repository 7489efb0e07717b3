//! Cookies by the rules of RFC 6265, kept in memory.

use crate::http::parameter;
use std::sync::{Mutex, MutexGuard, PoisonError};
use url::Url;

/// It keeps the latest 1,000 cookies of up to 4 KB.
#[derive(Default)]
pub struct Jar(Mutex<Vec<Cookie>>);

struct Cookie {
    name: String,
    value: String,
    domain: String,
    covers_subdomains: bool,
    path: String,
    is_secure: bool,
    expires_wall_ms: i64,
}

impl Jar {
    pub(super) fn header_for(&self, url: &Url, wall_ms: i64) -> Option<String> {
        let (host, cookies) = (url.host_str()?, self.cookies());
        let applies = |cookie: &&Cookie| {
            let below = url.path().strip_prefix(&cookie.path);
            (host == cookie.domain || (cookie.covers_subdomains && is_within(url, &cookie.domain)))
                && below.is_some_and(|below| below.is_empty() || below.starts_with('/') || cookie.path.ends_with('/'))
                && (!cookie.is_secure || url.scheme() == "https")
                && wall_ms < cookie.expires_wall_ms
        };
        let pairs: Vec<_> =
            cookies.iter().filter(applies).map(|cookie| format!("{}={}", cookie.name, cookie.value)).collect();
        (!pairs.is_empty()).then(|| pairs.join("; "))
    }

    pub(super) fn store<'a>(&self, url: &Url, headers: impl Iterator<Item = &'a str>, wall_ms: i64) {
        const MAX_COOKIES: usize = 1000;
        const MAX_BYTES: usize = 4096;
        for new in
            headers.filter(|header| header.len() <= MAX_BYTES).filter_map(|header| Cookie::parse(header, url, wall_ms))
        {
            let mut cookies = self.cookies();
            cookies.retain(|old| (&old.name, &old.domain, &old.path) != (&new.name, &new.domain, &new.path));
            if cookies.len() == MAX_COOKIES {
                cookies.remove(0);
            }
            cookies.push(new);
        }
    }

    fn cookies(&self) -> MutexGuard<'_, Vec<Cookie>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Cookie {
    fn parse(header: &str, url: &Url, wall_ms: i64) -> Option<Cookie> {
        let (pair, details) = header.split_once(';').unwrap_or((header, ""));
        let ((name, value), host) = (pair.split_once('=')?, url.host_str()?);
        let domain = parameter(details, "domain").map(|domain| domain.trim_start_matches('.').to_ascii_lowercase());
        if domain.as_ref().is_some_and(|domain| domain != host && !(domain.contains('.') && is_within(url, domain))) {
            return None;
        }
        let directory = &url.path()[..url.path().rfind('/')?.max(1)];
        let by_age = parameter(details, "max-age")
            .and_then(|age| Some(wall_ms.saturating_add(age.parse::<i64>().ok()?.saturating_mul(1000))));
        let by_date = || {
            Some(
                jiff::fmt::rfc2822::parse(&parameter(details, "expires")?.replace('-', " "))
                    .ok()?
                    .timestamp()
                    .as_millisecond(),
            )
        };
        Some(Cookie {
            name: name.trim().into(),
            value: value.trim().into(),
            covers_subdomains: domain.is_some(),
            domain: domain.unwrap_or(host.into()),
            path: parameter(details, "path").filter(|path| path.starts_with('/')).unwrap_or(directory.into()),
            is_secure: details.split(';').any(|detail| detail.trim().eq_ignore_ascii_case("secure")),
            expires_wall_ms: by_age.or_else(by_date).unwrap_or(i64::MAX),
        })
    }
}

fn is_within(url: &Url, domain: &str) -> bool {
    url.domain().and_then(|host| host.strip_suffix(domain)).is_some_and(|start| start.ends_with('.'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cookie_goes_only_where_and_while_it_should() {
        let (jar, url) = (Jar::default(), |text| Url::parse(text).unwrap());
        let headers = [
            "own=1",
            "wide=2; Domain=.site.example; Path=/",
            "foreign=3; Domain=other.example",
            "safe=4; Secure; Max-Age=5",
            "old=5; Expires=Thu, 01-Jan-1970 00:00:01 GMT",
        ];
        jar.store(&url("https://a.site.example/app/login"), headers.into_iter(), 2000);
        let sent = |to, wall_ms| jar.header_for(&url(to), wall_ms).unwrap_or_default();
        assert_eq!(sent("https://a.site.example/app/x", 3000), "own=1; wide=2; safe=4");
        assert_eq!(
            [sent("http://a.site.example/app", 3000), sent("https://a.site.example/app", 9000)],
            ["own=1; wide=2"; 2]
        );
        assert_eq!(
            [sent("https://b.site.example/app", 3000), sent("https://a.site.example/apple", 3000)],
            ["wide=2"; 2]
        );
        assert_eq!(sent("https://other.example/app", 3000), "");
    }
}
