//! The address by which those who read a report reach this node.

use penstock_api::FromText;

pub struct InstanceUrl {
    pub host: String,
    /// What comes before `/nifi`.
    pub base: String,
}

impl FromText for InstanceUrl {
    fn from_text(text: &str) -> Result<InstanceUrl, String> {
        let base = text.trim().trim_end_matches('/').trim_end_matches("/nifi");
        let authority =
            base.strip_prefix("https://").or(base.strip_prefix("http://")).and_then(|it| it.split('/').next());
        let host =
            authority.map(|it| it.rsplit_once(':').filter(|(_, port)| !port.ends_with(']')).map_or(it, |it| it.0));
        let host = host.filter(|host| !host.is_empty());
        let host = host.ok_or_else(|| format!("`{text}` is not a URL such as `https://host:8443/nifi`"))?;
        Ok(InstanceUrl { host: host.into(), base: base.into() })
    }
}
