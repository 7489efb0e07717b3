//! A server's address as a property.

use penstock_api::FromText;
use reqwest::Url;

/// An `http` or `https` URL with no password, query or fragment, so that it is safe to show.
#[derive(Clone)]
pub struct Address(Url);

impl Address {
    /// Its path, followed by one that begins with `/` and is already escaped.
    pub fn at(&self, path: &str) -> Url {
        let mut url = self.0.clone();
        url.set_path(&format!("{}{path}", self.0.path().trim_end_matches('/')));
        url
    }
}

impl FromText for Address {
    fn from_text(text: &str) -> Result<Address, String> {
        let text = if text.contains("://") { text.trim().into() } else { format!("https://{}", text.trim()) };
        let url = Url::parse(&text).map_err(|error| format!("it is not a URL: {error}"))?;
        if !matches!(url.scheme(), "http" | "https") {
            return Err("it must begin with `http://` or `https://`".into());
        }
        if !url.username().is_empty() || url.password().is_some() || url.query().or(url.fragment()).is_some() {
            return Err("it must have no user, password, query or fragment".into());
        }
        Ok(Address(url))
    }
}
