//! ConsumeMQTT and PublishMQTT.

use penstock_api::Bundle;

pub static BUNDLE: Bundle = Bundle { name: "mqtt", replaces: &[], components: &[] };
