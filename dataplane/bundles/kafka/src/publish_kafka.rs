use crate::client::KafkaConnection;
use crate::declare::Keys;
use penstock_api::{Component, DataSize, Fault, Secret, Service, Settings};
use penstock_tls::SslContext;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

declare! {
    [
        publishing(),
        cutting(),
        packing(),
        connection(Keys::Nifi2, when = service.is_none()),
        writing(when = service.is_none())
    ]
    /// Publishes each FlowFile to Kafka: whole, cut at a demarcator, or record by record.
    ///
    /// A FlowFile goes on once the brokers have confirmed all of its messages. After a failure or a crash, some may
    /// arrive twice. An empty FlowFile whose `kafka.tombstone` is `true` is a message with no value. As in MiNiFi C++,
    /// the brokers may be given here and not in a connection service.
    #[derive(Component)]
    #[component(
        nifi = "org.apache.nifi.kafka.processors.PublishKafka",
        placement = OneShard,
        dynamic_secrets,
        check = PublishKafka::check,
        migrate = migrate
    )]
    #[tuning("Batch Size", because = "all that is queued is sent at once, up to 4 MB")]
    #[tuning("Target Batch Payload Size", because = "all that is queued is sent at once, up to 4 MB")]
    #[tuning("Queue Buffering Max Time", because = "messages wait in the flow's queue")]
    #[tuning("Queue Max Buffer Size", because = "messages wait in the flow's queue")]
    #[tuning("Queue Max Message", because = "messages wait in the flow's queue")]
    #[tuning("Debug contexts", because = "librdkafka's errors are bulletins")]
    pub struct PublishKafka {
        /// The cluster. Without it, `Bootstrap Servers` and the properties after that say where it is.
        #[property("Kafka Connection Service")]
        service: Option<Service<KafkaConnection>>,
        /// As in MiNiFi C++: the name by which the brokers know the client.
        #[property("Client Name", expression = Environment)]
        client: Option<String>,
        /// As in MiNiFi C++: how long a message may take in all, in place of the two wait times.
        #[property("Message Timeout")]
        timeout: Option<Duration>,
        /// As in MiNiFi C++: cuts content into messages of this size. Zero does not.
        #[property("Max Flow Segment Size", default = "0 B")]
        segment_size: DataSize,
        /// As in MiNiFi C++: whether an empty FlowFile fails.
        #[property("Fail empty flow files", default = "false")]
        refuses_empty: bool,
        /// As in MiNiFi C++, in place of an SSL context service: a file with the certificates to trust.
        #[property("Security CA", when = service.is_none())]
        authorities: Option<PathBuf>,
        /// A file with the client's certificate.
        #[property("Security Cert", when = service.is_none())]
        certificate: Option<PathBuf>,
        /// A file with that certificate's key.
        #[property("Security Private Key", when = service.is_none())]
        key_file: Option<PathBuf>,
        /// That key's password.
        #[property("Security Pass Phrase", when = service.is_none())]
        passphrase: Option<Secret>,
    }
}

impl PublishKafka {
    fn check(&mut self) -> Result<(), Fault> {
        self.overrides.extend(self.client.clone().map(|name| ("client.id".into(), name)));
        self.overrides.extend(self.timeout.map(|time| ("delivery.timeout.ms".into(), time.as_millis().to_string())));
        if self.protocol.has_tls() && self.ssl.is_none() {
            let [certificate, key, trusted] =
                [&self.certificate, &self.key_file, &self.authorities].map(Option::as_deref);
            let passphrase = self.passphrase.as_ref().map(|secret| secret.expose().as_str());
            self.ssl = Some(Service(Arc::new(SslContext::from_files(certificate, key, passphrase, trusted)?)));
        }
        let connection = match &self.service {
            Some(service) => (service.cluster.with(&self.overrides)?, service.writing),
            None => (self.cluster()?, self.writing()),
        };
        let cutting = self.records().unwrap_or_else(|| self.content(self.segment_size.0 as usize));
        let mut producer = self.producer(connection, cutting, self.keying())?;
        producer.packing.refuses_empty = self.refuses_empty;
        self.running = Some(producer);
        Ok(())
    }
}

/// MiNiFi C++ takes a bare number for bytes.
fn migrate(settings: &mut Settings) {
    for name in ["Max Request Size", "Max Flow Segment Size"] {
        if let Some(bytes) = settings.get(name).and_then(|text| text.trim().parse::<u64>().ok()) {
            settings.set(name, &format!("{bytes} B"));
        }
    }
}
