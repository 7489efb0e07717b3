//! ConsumeMQTT and PublishMQTT, for MQTT 3.1, 3.1.1 and 5.
//!
//! A message is acknowledged only once its FlowFile is durable, and a FlowFile is sent on only once the broker has
//! answered for all of its messages. Each component has one connection, which a task on the offload pool keeps alive.
//!
//! Only rumqttc's packets are used. Its event loop hangs up on a PUBREL for a message of an earlier connection, so
//! it could never resume a QoS 2 session after a crash.

#[macro_use]
mod declaration;

mod address;
mod consume_mqtt;
mod link;
mod publish_mqtt;
mod publisher;
mod subscriber;
mod topic;
mod wire;

use penstock_api::{Bundle, Entry};

pub static BUNDLE: Bundle = Bundle {
    name: "mqtt",
    replaces: &["org.apache.nifi:nifi-mqtt-nar"],
    components: &[Entry::driver::<consume_mqtt::ConsumeMqtt>(), Entry::driver::<publish_mqtt::PublishMqtt>()],
    depends_on: &[&penstock_tls::BUNDLE],
    ..Bundle::BUILT_IN
};
