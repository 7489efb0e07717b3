//! The properties that several components have, declared once.

/// Declares a component with the properties of a connection before its own. Its `check` calls `prepare`, and then
/// `dialer` works.
///
/// With `walking`, it also has those that choose files, which `filter` gives, and the attributes that `describe` sets.
macro_rules! connecting {
    (walking $(#[$($meta:tt)*])* pub struct $name:ident { $($fields:tt)* }) => {
        connecting! {
            $(#[$($meta)*])*
            pub struct $name {
                /// Where to look. A relative path begins where the server starts the user.
                #[property("Remote Path", default = ".", expression = Environment)]
                root: String,
                /// Whether to look in subdirectories.
                #[property("Search Recursively", default = "false")]
                recurses: bool,
                /// Whether links to directories are entered. They may lead out of the Remote Path, as may links to
                /// files, which count only with this too.
                #[property("Follow Symbolic Links", was = ["follow-symlink", "Follow symlink"], default = "false")]
                follows_links: bool,
                /// A file's whole name must match this.
                #[property("File Filter Regex")]
                name_filter: Option<penstock_api::Pattern>,
                /// The path of a file's subdirectory below the Remote Path must match this.
                #[property("Path Filter Regex")]
                path_filter: Option<penstock_api::Pattern>,
                /// Whether to pass over files and directories whose names begin with a dot.
                #[property("Ignore Dotted Files", default = "true")]
                skips_dotted: bool,
                $($fields)*
                /// The file's name.
                #[writes("filename")]
                filename: penstock_api::Attribute,
                /// The server.
                #[writes("sftp.remote.host")]
                remote_host: penstock_api::Attribute,
                /// Its port.
                #[writes("sftp.remote.port")]
                remote_port: penstock_api::Attribute,
                /// The file's size in bytes.
                #[writes("file.size")]
                size: penstock_api::Attribute,
                /// When it was last modified.
                #[writes("file.lastModifiedTime")]
                modified: penstock_api::Attribute,
                /// The number of its user.
                #[writes("file.owner")]
                owner: penstock_api::Attribute,
                /// The number of its group.
                #[writes("file.group")]
                group: penstock_api::Attribute,
                /// Such as `rw-r--r--`.
                #[writes("file.permissions")]
                permissions: penstock_api::Attribute,
            }
        }

        impl $name {
            fn filter(&self) -> $crate::walk::Filter {
                $crate::walk::Filter {
                    root: if self.root.is_empty() { ".".into() } else { self.root.clone() },
                    recurses: self.recurses,
                    follows_links: self.follows_links,
                    skips_dotted: self.skips_dotted,
                    name: self.name_filter.clone(),
                    directory: self.path_filter.clone(),
                }
            }

            fn describe(
                &self,
                found: &$crate::walk::File,
                login: &$crate::dialer::Login,
                file: &mut penstock_api::FlowFile,
            ) {
                let [permissions, owner, group] = found.rights();
                file.set(self.filename, &found.name)
                    .set(self.remote_host, &login.host)
                    .set_number(self.remote_port, login.port)
                    .set_number(self.size, found.about.bytes())
                    .set(self.modified, penstock_listing::format::time(found.modified_ms()))
                    .set(self.permissions, permissions)
                    .set(self.owner, owner)
                    .set(self.group, group);
            }
        }
    };

    ($(#[$($meta:tt)*])* pub struct $name:ident { $($fields:tt)* }) => {
        $(#[$($meta)*])*
        #[unsupported(
            "Proxy Configuration Service",
            was = "proxy-configuration-service",
            because = "SSH goes through no proxy"
        )]
        #[unsupported("Proxy Type", unless = "DIRECT", because = "SSH goes through no proxy")]
        #[unsupported(
            "Proxy Host",
            was = ["Proxy Port", "Http Proxy Username", "Http Proxy Password"],
            because = "SSH goes through no proxy"
        )]
        #[tuning("Algorithm Negotiation", unless = ["DEFAULT", "CUSTOM"])]
        pub struct $name {
            /// The server's name or address.
            #[property("Hostname")]
            host: penstock_api::Expr,
            /// Its port.
            #[property("Port", default = "22")]
            port: penstock_api::Expr<penstock_api::Port>,
            /// The user.
            #[property("Username")]
            user: penstock_api::Expr,
            /// The user's password. It is tried after the key.
            #[property("Password")]
            password: Option<penstock_api::Secret<penstock_api::Expr>>,
            /// A file with the user's key, in OpenSSH's format, PEM or PuTTY's.
            #[property("Private Key Path")]
            key: Option<penstock_api::Expr<std::path::PathBuf>>,
            /// The key's password.
            #[property("Private Key Passphrase")]
            passphrase: Option<penstock_api::Secret<penstock_api::Expr>>,
            /// The servers' keys, in the format of `known_hosts`. A server that it names must show one of its keys
            /// there.
            #[property("Host Key File")]
            host_keys: Option<std::path::PathBuf>,
            /// Whether to refuse a server that is not in the Host Key File, or without one, in `~/.ssh/known_hosts`.
            /// Otherwise its first key is trusted, with a warning, and no other until the node is started again.
            #[property("Strict Host Key Checking", default = "false")]
            is_strict: bool,
            $($fields)*
            /// How long connecting and logging in may take.
            #[property("Connection Timeout", default = "30 sec")]
            connection_timeout: std::time::Duration,
            /// How long the server may be silent while it owes an answer.
            #[property("Data Timeout", default = "30 sec")]
            data_timeout: std::time::Duration,
            /// Whether to keep an idle connection alive. Otherwise it is closed after a minute.
            #[property("Send Keep Alive On Timeout", default = "true")]
            keeps_alive: bool,
            /// Whether to ask for zlib.
            #[property("Use Compression", default = "false")]
            compresses: bool,
            /// The ciphers to offer, by their names in SSH.
            #[property("Ciphers Allowed", expression = Environment)]
            ciphers: Option<penstock_api::List>,
            /// The algorithms to accept for the server's key.
            #[property("Key Algorithms Allowed", expression = Environment)]
            key_algorithms: Option<penstock_api::List>,
            /// The key exchanges to offer.
            #[property("Key Exchange Algorithms Allowed", expression = Environment)]
            exchanges: Option<penstock_api::List>,
            /// The message authentication codes to offer.
            #[property("Message Authentication Codes Allowed", expression = Environment)]
            codes: Option<penstock_api::List>,
            #[state]
            dialer: $crate::dialer::Dialer,
        }

        impl $name {
            fn prepare(&mut self) -> Result<(), penstock_api::Fault> {
                if self.password.is_none() && self.key.is_none() {
                    return Err(penstock_api::Fault::environment("supply `Password` or `Private Key Path`"));
                }
                if self.connection_timeout.is_zero() || self.data_timeout.is_zero() {
                    return Err(penstock_api::Fault::invalid("a timeout must be more than zero"));
                }
                let allowed = [&self.ciphers, &self.key_algorithms, &self.exchanges, &self.codes];
                self.dialer.options = $crate::dialer::Options {
                    algorithms: $crate::algorithms::choose(allowed, self.compresses)?,
                    host_keys: self.host_keys.clone(),
                    is_strict: self.is_strict,
                    connection_timeout: self.connection_timeout,
                    data_timeout: self.data_timeout,
                    keeps_alive: self.keeps_alive,
                };
                Ok(())
            }

            fn login(
                &self,
                scope: &dyn penstock_api::expression::Scope,
            ) -> penstock_api::Result<$crate::dialer::Login> {
                Ok($crate::dialer::Login {
                    host: self.host.text(scope)?.trim().into(),
                    port: self.port.eval(scope)?.0,
                    user: self.user.eval(scope)?,
                    password: $crate::dialer::reveal(&self.password, scope)?,
                    key: self.key.as_ref().map(|key| key.eval(scope)).transpose()?,
                    passphrase: $crate::dialer::reveal(&self.passphrase, scope)?,
                })
            }
        }
    };
}
