//! The properties that both components have.

use penstock_api::{Choice, FromText, Settings, ValueKind};
use std::time::Duration;

/// Declares a component with the properties of a connection before its own, and `dialing`, which gives what they say.
macro_rules! client {
    ($(#[$($meta:tt)*])* pub struct $name:ident { $version:ident; $($fields:tt)* }) => {
        $(#[$($meta)*])*
        pub struct $name {
            /// Such as `tcp://localhost:1883` or `ssl://localhost:8883`. Several, between commas, are tried in order.
            #[property("Broker URI", expression = Environment)]
            brokers: penstock_api::List,
            /// The version to speak.
            #[property(
                "MQTT Specification Version",
                was = ["MQTT Specification Version", "MQTT Version"],
                default = "0"
            )]
            $version: $crate::wire::Version,
            /// The name that the broker knows it by. Without one, it has a name that lasts as long as the node's data.
            #[property("Client ID", expression = Environment)]
            client_id: Option<String>,
            /// The user's name.
            #[property("Username", expression = Environment)]
            user: Option<String>,
            /// The user's password.
            #[property("Password")]
            password: Option<penstock_api::Secret>,
            /// The key and the trust for `ssl://`. Without it or `Security CA`, the system's authorities are trusted.
            #[property("SSL Context Service")]
            ssl: Option<penstock_api::Service<penstock_tls::SslContext>>,
            /// Whether the broker forgets the client when it leaves.
            #[property("Session State", was = ["Session state", "Clean Session", "Clean Start"], default = "true")]
            session: $crate::declaration::SessionState,
            /// With version 5: how long the broker keeps a session that is to be resumed.
            #[property("Session Expiry Interval", default = "24 hrs", when = $version == $crate::wire::Version::V5)]
            session_expiry: std::time::Duration,
            /// The longest wait for the broker to accept a connection, to take more, or to answer. Zero is a day.
            #[property("Connection Timeout", was = "Connection Timeout (seconds)", default = "30")]
            timeout: $crate::declaration::Seconds,
            /// The longest time between pings. Zero sends none.
            #[property("Keep Alive", was = ["Keep Alive Interval (seconds)", "Keep Alive Interval"], default = "60")]
            keep_alive: $crate::declaration::Seconds,
            /// What the broker publishes if the connection ends with no goodbye.
            #[property("Last Will Message")]
            will: Option<String>,
            /// Its topic.
            #[property("Last Will Topic", when = will.is_some())]
            will_topic: Option<String>,
            /// Whether it is retained.
            #[property("Last Will Retain", default = "false", when = will.is_some())]
            is_will_retained: bool,
            /// Its quality of service.
            #[property(
                "Last Will QoS Level",
                was = ["Last Will QoS Level", "Last Will QoS"],
                default = "0",
                when = will.is_some()
            )]
            will_qos: $crate::wire::Qos,
            /// With version 5: its content type.
            #[property("Last Will Content Type", when = $version == $crate::wire::Version::V5)]
            will_type: Option<String>,
            /// As in MiNiFi C++: `ssl` turns TLS on for a `Broker URI` with no scheme.
            #[property("Security Protocol")]
            security: Option<$crate::declaration::Security>,
            /// For TLS with no SSL context service: a file with the certificates to trust.
            #[property("Security CA")]
            authorities: Option<std::path::PathBuf>,
            /// Likewise: a file with the client's certificate.
            #[property("Security Cert")]
            certificate: Option<std::path::PathBuf>,
            /// A file with that certificate's key.
            #[property("Security Private Key")]
            key: Option<std::path::PathBuf>,
            /// That key's password.
            #[property("Security Pass Phrase")]
            passphrase: Option<penstock_api::Secret>,
            /// What reads the records.
            #[property("Record Reader", was = "record-reader")]
            reader: Option<penstock_api::Service<dyn penstock_record::RecordReader>>,
            /// What writes them.
            #[property("Record Writer", was = "record-writer", when = reader.is_some(), required)]
            writer: Option<penstock_api::Service<dyn penstock_record::RecordWriter>>,
            $($fields)*
            #[state]
            dialing: Option<$crate::link::Dialing>,
        }

        impl $name {
            fn check_client(&mut self) -> Result<(), penstock_api::Fault> {
                use penstock_api::{Fault, FromText};
                use $crate::declaration::{Security, SessionState};
                if self.reader.is_some() && self.demarcator.is_some() {
                    return Err(Fault::invalid("set `Message Demarcator` or `Record Reader`, and not both"));
                }
                let addresses = self.addresses(self.ssl.is_some() || self.security == Some(Security::Ssl))?;
                let tls = addresses[0].is_secure.then(|| self.tls()).transpose()?;
                let text = |name: &str, text: &Option<String>| {
                    let text = text.clone().filter(|text| !text.is_empty());
                    let checked = text.as_deref().map_or(Ok(()), $crate::topic::check_text);
                    checked.map(|()| text).map_err(|cause| Fault::invalid(cause).context(format_args!("`{name}`")))
                };
                let login = match (text("Username", &self.user)?, self.password.as_ref().map(|it| it.expose().clone()))
                {
                    (None, Some(password)) if !password.is_empty() => {
                        return Err(Fault::invalid("`Password` needs `Username`"));
                    }
                    (user, password) => user.map(|user| (user, password.unwrap_or_default())),
                };
                let will =
                    match (self.will.as_deref().unwrap_or_default(), self.will_topic.as_deref().unwrap_or_default()) {
                        ("", "") => None,
                        (payload, topic) => Some($crate::wire::Message {
                            topic: $crate::topic::Topic::from_text(topic)
                                .map_err(|it| Fault::invalid(it).context("`Last Will Topic`"))?
                                .0,
                            payload: payload.to_owned().into(),
                            qos: self.will_qos,
                            is_retained: self.is_will_retained,
                            content_type: text("Last Will Content Type", &self.will_type)?,
                            ..Default::default()
                        }),
                    };
                if self.will.iter().chain(login.iter().map(|it| &it.1)).any(|text| text.len() > u16::MAX.into()) {
                    return Err(Fault::invalid("`Password` and `Last Will Message` are limited to 65,535 bytes"));
                }
                let hello = $crate::wire::Hello {
                    client_id: text("Client ID", &self.client_id)?.unwrap_or_default(),
                    keep_alive_seconds: self.keep_alive.0,
                    is_clean: self.session == SessionState::Clean,
                    session_seconds: self.session_expiry.as_secs().try_into().unwrap_or(u32::MAX),
                    receive_maximum: None,
                    login,
                    will,
                };
                let timeout =
                    std::time::Duration::from_secs(if self.timeout.0 == 0 { 86_400 } else { self.timeout.0.into() });
                self.dialing = Some($crate::link::Dialing { addresses, tls, version: self.$version, timeout, hello });
                Ok(())
            }

            fn addresses(&self, wants_tls: bool) -> Result<Vec<$crate::address::Address>, penstock_api::Fault> {
                let parse = |text: &String| $crate::address::Address::parse(text, wants_tls);
                let all: Vec<_> = self
                    .brokers
                    .iter()
                    .map(parse)
                    .collect::<Result<_, _>>()
                    .map_err(|it| it.context("`Broker URI`"))?;
                let fault = match all.first() {
                    None => "it names no broker",
                    Some(first) if all.iter().any(|other| other.is_secure != first.is_secure) => {
                        "all must have one scheme"
                    }
                    Some(first) if wants_tls && !first.is_secure => "other properties ask for TLS, so use `ssl://`",
                    Some(_) => return Ok(all),
                };
                Err(penstock_api::Fault::invalid(fault).context("`Broker URI`"))
            }

            fn tls(&self) -> Result<std::sync::Arc<penstock_tls::rustls::ClientConfig>, penstock_api::Fault> {
                if let Some(service) = &self.ssl {
                    return Ok(service.client_config().into());
                }
                let [certificate, key, trusted] =
                    [&self.certificate, &self.key, &self.authorities].map(Option::as_deref);
                let passphrase = self.passphrase.as_ref().map(|secret| secret.expose().as_str());
                Ok(penstock_tls::SslContext::from_files(certificate, key, passphrase, trusted)?.client_config().into())
            }

            fn dialing(&self, cx: &penstock_api::Context) -> $crate::link::Dialing {
                let mut dialing = self.dialing.clone().expect("made by the check");
                if dialing.hello.client_id.is_empty() {
                    dialing.hello.client_id = penstock_messaging::client_name(cx);
                }
                dialing
            }
        }
    };
}

#[derive(Choice, Clone, Copy, PartialEq)]
pub enum SessionState {
    /// It does.
    #[choice("true", "Clean Session")]
    Clean,
    /// It keeps the subscription, and the messages of QoS 1 and 2 that were not acknowledged.
    #[choice("false", "Resume Session")]
    Resume,
}

#[derive(Choice, Clone, Copy, PartialEq)]
pub enum Security {
    /// No TLS, unless the scheme asks for it.
    #[choice("plaintext")]
    Plain,
    /// TLS.
    #[choice("ssl")]
    Ssl,
}

/// A bare number, as in NiFi, or a time with its unit, as in MiNiFi C++.
pub struct Seconds(pub u16);

impl FromText for Seconds {
    const KIND: ValueKind = ValueKind::Duration;

    fn from_text(text: &str) -> Result<Seconds, String> {
        let with_unit = |_| Duration::from_text(text).map(|time| time.as_secs_f64().ceil() as u64);
        let seconds = u64::from_text(text).or_else(with_unit)?;
        seconds.try_into().map(Seconds).map_err(|_| "it is limited to 65,535 seconds".into())
    }
}

/// MiNiFi C++ has one property for the session in each version, and reads only that.
pub fn migrate(settings: &mut Settings) {
    if let Some(version) = settings.get("MQTT Version") {
        settings.remove(if version.starts_with('5') { "Clean Session" } else { "Clean Start" });
    }
}
