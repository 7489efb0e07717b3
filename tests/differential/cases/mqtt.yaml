ConsumeMQTT: &brokered
  untested: it needs a broker, and tests/connectors runs it against Mosquitto
PublishMQTT: *brokered
