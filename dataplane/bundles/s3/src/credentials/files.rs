//! The files that hold keys: Java properties, and the profiles of AWS's tools.

use super::{Keys, keys, variable};
use std::collections::HashMap;
use std::path::{Path, PathBuf};

pub fn properties(path: &Path) -> Result<Keys, String> {
    let text = std::fs::read_to_string(path).map_err(|error| format!("cannot read {}: {error}", path.display()))?;
    let values: HashMap<_, _> = section(&text, "").collect();
    match (values.get("accessKey"), values.get("secretKey")) {
        (Some(id), Some(secret)) => Ok(keys(id, secret, None)),
        _ => Err(format!("{} lacks `accessKey=` or `secretKey=`", path.display())),
    }
}

pub fn profile(name: &str) -> Result<Keys, String> {
    let read = |named_by: &str, usual: &str| {
        let path = variable(named_by).map(PathBuf::from).or_else(|| Some(std::env::home_dir()?.join(usual)));
        path.and_then(|path| std::fs::read_to_string(path).ok()).unwrap_or_default()
    };
    let config = read("AWS_CONFIG_FILE", ".aws/config");
    let credentials = read("AWS_SHARED_CREDENTIALS_FILE", ".aws/credentials");
    let values: HashMap<_, _> = section(&config, name).chain(section(&credentials, name)).collect();
    if values.get("credential_source") == Some(&"Ec2InstanceMetadata") {
        return Err(format!("the profile `{name}` needs the instance metadata service, which is never asked"));
    }
    match (values.get("aws_access_key_id"), values.get("aws_secret_access_key")) {
        // Its keys are only a way to the role, and may have other rights.
        _ if values.contains_key("role_arn") => {
            Err(format!("the profile `{name}` assumes a role, which is not supported"))
        }
        (Some(id), Some(secret)) => Ok(keys(id, secret, values.get("aws_session_token").copied())),
        _ => Err(format!("no profile `{name}` has `aws_access_key_id` and `aws_secret_access_key`")),
    }
}

/// The names and values under a heading. Those before the first heading are under the empty one.
fn section<'t>(text: &'t str, wanted: &str) -> impl Iterator<Item = (&'t str, &'t str)> {
    let mut heading = "";
    text.lines().map(str::trim).filter(|line| !line.starts_with(['#', ';', '!'])).filter_map(move |line| {
        if let Some((inside, _)) = line.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
            heading = inside.trim().strip_prefix("profile ").unwrap_or(inside).trim();
            return None;
        }
        line.split_once(['=', ':']).filter(|_| heading == wanted).map(|(name, value)| (name.trim(), value.trim()))
    })
}
