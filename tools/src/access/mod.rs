//! The settings of the API's security, and its logins.

pub mod password;
mod settings;

pub use settings::AccessSettings;

use crate::lifecycle::Presence;
use crate::settings::{LogFormat, Settings};
use crate::{Failure, Outcome};
use penstock_access::{ADMIN, Gate, Passwords};
use penstock_control::Control;
use std::io::{self, Write};
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// The API of a node that is starting.
pub struct Api {
    address: SocketAddr,
    /// No one asked for this address, so the flow must not depend on it.
    is_default: bool,
    /// A program reads standard error, and keeps what it reads.
    logs_json: bool,
    data: PathBuf,
    gate: Arc<Gate>,
}

impl Api {
    /// Checks the settings, before anything runs. It gives `None` if the API is off.
    pub fn open(settings: &Settings) -> Outcome<Option<Api>> {
        let Some(address) = settings.api_address() else { return Ok(None) };
        let (data, logs_json) = (settings.first_volume()?, matches!(settings.log_format, Some(LogFormat::Json)));
        let gate = Gate::open(settings.access.config(&data, address)?).map_err(Failure::usage)?;
        Ok(Some(Api { address, is_default: settings.api.is_none(), logs_json, data, gate }))
    }

    /// The certificate and the first password are made in the background, so the flow does not wait for them.
    pub async fn serve(self, control: Arc<Control>, presence: &Presence) -> Outcome {
        let Api { address, is_default, logs_json, data, gate } = self;
        if let Err(error) = penstock_control::serve_api(address, control, gate, penstock_console::routes()).await {
            let failure = Failure::taken("--api", address, error);
            if !is_default {
                return Err(failure);
            }
            tracing::warn!("the API is off: {}", failure.message);
            return Ok(());
        }
        tracing::info!("the API is at https://{address}/nifi-api");
        if Passwords::in_directory(&penstock_access::directory(&data)).were_ever_set() || presence.is_supervised() {
            return Ok(());
        }
        if logs_json || presence.is_under_systemd() {
            tracing::info!("no one has a password for the API yet; `penstock password` makes one");
        } else {
            tokio::task::spawn_blocking(move || show_first_login(&data));
        }
        Ok(())
    }
}

/// Makes the administrator's password if there never was one, and writes it to standard error, past the log. It blocks.
pub fn show_first_login(data: &Path) {
    let text = match Passwords::in_directory(&penstock_access::directory(data)).generate_first() {
        Ok(None) => return,
        Ok(Some(password)) => format!(
            "The API's login is shown only this once; `penstock password` makes another.\n  \
             username: {ADMIN}\n  password: {password}\n"
        ),
        Err(error) => format!("penstock: cannot make a login for the API: {error}\n"),
    };
    let _ = io::stderr().write_all(text.as_bytes());
}
