ElasticSearchClientServiceImpl: &server
  untested: it needs a server, so tests/connectors runs it against OpenSearch
PutElasticsearchJson: *server
PutElasticsearchRecord: *server

PutSplunkHTTP:
  untested: it needs a server, so tests/connectors runs it against a stand-in
PushGrafanaLokiREST:
  untested: only MiNiFi C++ has it
