use crate::client::KafkaConnection;
use crate::declare::Keys;
use penstock_api::{Component, ControllerService, Fault, Interfaces};
use std::sync::Arc;

declare! {
    [connection(Keys::Nifi2), reading(), writing()]
    /// Says where a Kafka cluster is and how to log in to it, for `ConsumeKafka` and `PublishKafka`.
    ///
    /// It connects to nothing itself: each of them has a client of its own.
    #[derive(Component)]
    #[component(nifi = "org.apache.nifi.kafka.service.Kafka3ConnectionService", dynamic_secrets)]
    #[unsupported(
        "OAuth2 Access Token Provider Service",
        was = "oauth2-access-token-provider-service",
        because = "there is no login by OAuth"
    )]
    #[unsupported("AWS Role Source", unless = "DEFAULT_PROFILE", because = "there is no login by IAM")]
    pub struct Kafka3ConnectionService {}
}

impl ControllerService for Kafka3ConnectionService {
    fn provide(self, _: &str, interfaces: &mut Interfaces) -> Result<(), Fault> {
        interfaces.add(Arc::new(KafkaConnection {
            cluster: self.cluster()?,
            reading: self.reading(),
            writing: self.writing(),
        }));
        Ok(())
    }
}
