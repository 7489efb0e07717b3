ConsumeKafka: &brokered
  untested: it needs a broker, and tests/connectors runs it against Apache Kafka
PublishKafka: *brokered
Kafka3ConnectionService: *brokered
ConsumeKafka_2_6: &gone
  untested: NiFi 2 no longer has it
ConsumeKafkaRecord_2_6: *gone
PublishKafka_2_6: *gone
PublishKafkaRecord_2_6: *gone
PutKafka: *gone
