AWSCredentialsProviderControllerService: &server
  untested: it needs a server, so tests/connectors runs it against SeaweedFS
DeleteS3Object: *server
FetchS3Object: *server
ListS3: *server
PutS3Object: *server
