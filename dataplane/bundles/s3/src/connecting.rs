//! The properties that say where the store is and who calls it, declared once.

/// Declares a component with those properties after its own. Its `check` calls `connect`, and then `bucket` works.
///
/// With `object`, it has a bucket and a key for each FlowFile, and a failure relationship, to which `settle` leads.
macro_rules! connecting {
    (object $(#[$($meta:tt)*])* pub struct $name:ident { $($fields:tt)* }) => {
        connecting! {
            $(#[$($meta)*])*
            pub struct $name {
                /// The bucket.
                #[property("Bucket", default = "${s3.bucket}")]
                bucket: penstock_api::Expr,
                /// The object's key. No part of it between slashes may be `.` or `..`.
                #[property("Object Key", default = "${filename}")]
                key: penstock_api::Expr,
                $($fields)*
                /// FlowFiles for which the server refused or could not be reached, penalized.
                #[relationship(failure)]
                failure: penstock_api::Relationship,
                /// On a failure: `S3Exception` if the server refused, or else `SdkClientException`.
                #[writes("s3.exception")]
                exception: penstock_api::Attribute,
                /// On a failure: the cause.
                #[writes("s3.errorMessage")]
                error_message: penstock_api::Attribute,
                /// On a refusal: the HTTP status.
                #[writes("s3.statusCode")]
                status_code: penstock_api::Attribute,
                /// On a refusal: S3's code, such as `NoSuchKey`.
                #[writes("s3.errorCode")]
                error_code: penstock_api::Attribute,
                /// On a refusal: the server's id of the request.
                #[writes("s3.additionalDetails")]
                details: penstock_api::Attribute,
            }
        }

        impl $name {
            fn object(
                &self,
                file: &penstock_api::FlowFile,
            ) -> penstock_api::Result<($crate::bucket::Bucket<'_>, String)> {
                let key = self.key.eval(file)?;
                if key.is_empty() {
                    return Err(penstock_api::Error::data("its `Object Key` is empty"));
                }
                Ok((self.bucket(self.bucket.eval(file)?, file)?, key))
            }

            fn settle(
                &self,
                outcome: $crate::failure::Outcome<()>,
                file: &mut penstock_api::FlowFile,
                cx: &penstock_api::Context,
            ) -> penstock_api::Result<penstock_api::Relationship> {
                let keys = [self.exception, self.error_message, self.status_code, self.error_code, self.details];
                match outcome {
                    Ok(()) => Ok(self.success),
                    Err(failure) => failure.mark(file, keys, cx).map(|()| self.failure),
                }
            }
        }
    };

    ($(#[$($meta:tt)*])* pub struct $name:ident { $($fields:tt)* }) => {
        $(#[$($meta)*])*
        #[unsupported(
            "Signer Override",
            unless = ["Default Signature", "AWSS3V4SignerType"],
            because = "requests are signed with Signature Version 4"
        )]
        #[unsupported("Custom Signer Class Name", was = "custom-signer-class-name", because = "no Java is run")]
        #[unsupported(
            "Custom Signer Module Location",
            was = "custom-signer-module-location",
            because = "no Java is run"
        )]
        #[unsupported("Proxy Host", because = "use a `Proxy Configuration Service`")]
        #[unsupported("Proxy Host Port", was = "Proxy Port", because = "use a `Proxy Configuration Service`")]
        #[unsupported("Proxy Username", was = "proxy-user-name", because = "use a `Proxy Configuration Service`")]
        #[unsupported("Proxy Password", was = "proxy-user-password", because = "use a `Proxy Configuration Service`")]
        pub struct $name {
            $($fields)*
            /// The region's code, `use-custom-region`, or `attribute-defined-region` for the attribute `s3.region`.
            #[property("Region", was = ["Region", "aws-region"], default = "us-west-2")]
            region: String,
            /// The region's code, for `use-custom-region`.
            #[property("Custom Region", when = region == "use-custom-region", required)]
            custom_region: Option<penstock_api::Expr>,
            /// Who calls. With neither this nor the next four, requests are anonymous.
            #[property("AWS Credentials Provider Service", was = "AWS Credentials Provider service")]
            credentials: Option<penstock_api::Service<$crate::credentials::Credentials>>,
            /// Without a service: the access key's id.
            #[property("Access Key", expression = Environment)]
            access_key: Option<penstock_api::Secret>,
            /// Without a service: its secret.
            #[property("Secret Key", expression = Environment)]
            secret_key: Option<penstock_api::Secret>,
            /// Without a service: a file with the lines `accessKey=` and `secretKey=`.
            #[property("Credentials File")]
            credentials_file: Option<std::path::PathBuf>,
            /// Without a service: whether to look in the environment, and then in the default profile.
            #[property("Use Default Credentials", default = "false")]
            uses_default: bool,
            /// The address of a store other than Amazon's. The bucket is then in the path.
            #[property("Endpoint Override URL", expression = Environment)]
            endpoint: Option<String>,
            /// Whether the bucket is in the path at Amazon too, and not in the host's name.
            #[property("Use Path Style Access", was = "use-path-style-access", default = "false")]
            is_path_style: bool,
            /// How long connecting may take, and how long the server may be silent.
            #[property("Communications Timeout", default = "30 secs")]
            timeout: std::time::Duration,
            /// Whom to trust, if not the system's authorities, and the key to show.
            #[property("SSL Context Service")]
            tls: Option<penstock_api::Service<penstock_tls::SslContext>>,
            /// An HTTP proxy.
            #[property("Proxy Configuration Service", was = "proxy-configuration-service")]
            proxy: Option<penstock_api::Service<penstock_web::ProxyConfiguration>>,
            #[state]
            store: Option<$crate::bucket::Store>,
        }

        impl $name {
            fn connect(&mut self) -> Result<(), penstock_api::Fault> {
                use $crate::credentials::{Credentials, Source};
                use penstock_api::{Fault, FromText};
                let credentials = match &self.credentials {
                    Some(service) => service.0.clone(),
                    None => {
                        let given = Source::given(&self.access_key, &self.secret_key, &self.credentials_file)?;
                        let otherwise = if self.uses_default { Source::Default } else { Source::Anonymous };
                        Credentials::new(given.into_iter().next().unwrap_or(otherwise))?.into()
                    }
                };
                let endpoint = self.endpoint.as_deref().filter(|text| !text.trim().is_empty());
                let endpoint = endpoint.map(penstock_web::Address::from_text).transpose();
                let endpoint = endpoint.map_err(|cause| Fault::invalid(cause).context("`Endpoint Override URL`"))?;
                let timeouts = penstock_web::Timeouts { connect: self.timeout, silence: self.timeout };
                let client = penstock_web::Client::new(self.tls.as_ref(), self.proxy.as_ref(), timeouts)?;
                $crate::bucket::check_region(&self.region).map_err(Fault::invalid)?;
                let is_path_style = self.is_path_style;
                self.store = Some($crate::bucket::Store { client, credentials, endpoint, is_path_style });
                Ok(())
            }

            fn bucket(
                &self,
                name: String,
                scope: &dyn penstock_api::expression::Scope,
            ) -> penstock_api::Result<$crate::bucket::Bucket<'_>> {
                let region = match &self.custom_region {
                    Some(custom) => custom.eval(scope)?,
                    None => self.region.clone(),
                };
                self.store.as_ref().expect("made by the check").bucket(name, region)
            }
        }
    };
}

/// Turns the region that an attribute gave before NiFi 2.7 into a custom one.
pub fn migrate(settings: &mut penstock_api::Settings) {
    if settings.get("Region") == Some("attribute-defined-region") {
        settings.set("Region", "use-custom-region");
        settings.set("Custom Region", "${s3.region}");
    }
}
