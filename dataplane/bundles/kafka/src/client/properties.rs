//! The properties of a connection.

/// Brokers, TLS, the login and the client's settings, which `cluster` gives. It also sets `KEYS` for the other groups.
macro_rules! connection {
    (
        ($keys:expr $(, default = $default:literal)? $(, when = $when:expr)?) $more:tt
        $(#[$($meta:tt)*])* pub struct $name:ident { $($fields:tt)* }
    ) => {
        declare! {
            $more
            $(#[$($meta)*])*
            #[unsupported(
                "Kerberos Service Name",
                was = "sasl.kerberos.service.name",
                unless = "kafka",
                because = "there is no Kerberos"
            )]
            #[unsupported("Kerberos Principal", was = "sasl.kerberos.principal", because = "there is no Kerberos")]
            #[unsupported(
                "Kerberos Keytab",
                was = ["sasl.kerberos.keytab", "Kerberos Keytab Path"],
                because = "there is no Kerberos"
            )]
            #[unsupported(
                "Kerberos Credentials Service",
                was = "kerberos-credentials-service",
                because = "there is no Kerberos"
            )]
            #[unsupported("Kerberos User Service", was = "kerberos-user-service", because = "there is no Kerberos")]
            #[unsupported(
                "Token Authentication",
                was = "sasl.token.auth",
                unless = "false",
                because = "librdkafka has no delegation tokens"
            )]
            #[unsupported("AWS Profile Name", was = "aws.profile.name", because = "there is no login by IAM")]
            pub struct $name {
                $($fields)*
                /// Hosts and ports, between commas, at which to find the cluster.
                #[property(
                    "Bootstrap Servers",
                    was = ["bootstrap.servers", "Kafka Brokers", "Known Brokers"],
                    expression = Environment,
                    required
                    $(, default = $default)?
                    $(, when = $when)?
                )]
                brokers: Option<penstock_api::List>,
                /// Whether there is TLS, and whether there is a login.
                #[property("Security Protocol", was = "security.protocol", default = "PLAINTEXT" $(, when = $when)?)]
                protocol: $crate::client::Protocol,
                /// How to log in.
                #[property("SASL Mechanism", was = "sasl.mechanism", default = "GSSAPI", when = protocol.has_login())]
                mechanism: $crate::client::Mechanism,
                /// The user's name.
                #[property(
                    "SASL Username",
                    was = ["sasl.username", "Username"],
                    expression = Environment,
                    when = protocol.has_login()
                )]
                user: Option<String>,
                /// The user's password.
                #[property(
                    "SASL Password",
                    was = ["sasl.password", "Password"],
                    expression = Environment,
                    when = protocol.has_login()
                )]
                password: Option<penstock_api::Secret>,
                /// The key and the trust. Without it, the system's authorities are trusted.
                #[property(
                    "SSL Context Service",
                    was = Self::KEYS.of("SSL Context Service", "ssl.context.service"),
                    when = protocol.has_tls()
                )]
                ssl: Option<penstock_api::Service<penstock_tls::SslContext>>,
                /// A setting of Kafka's client, such as `session.timeout.ms`. The connector's page lists them.
                #[dynamic(expression = Environment)]
                overrides: penstock_api::Dynamic<String>,
            }
        }

        impl $name {
            const KEYS: $crate::declare::Keys = $keys;

            fn cluster(&self) -> Result<$crate::client::Cluster, penstock_api::Fault> {
                let login = self.user.as_deref().zip(self.password.as_ref().map(|secret| secret.expose().as_str()));
                let (protocol, mechanism, ssl) = (self.protocol, self.mechanism, self.ssl.as_deref());
                let security = $crate::client::Security { protocol, mechanism, login, ssl };
                $crate::client::Cluster::new(self.brokers.as_deref().unwrap_or_default(), security, &self.overrides)
            }
        }
    };
}
