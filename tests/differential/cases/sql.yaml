ConvertJSONToSQL: &pooled
  untested: the NiFi that is assembled for the tests has no connection pool, and tests/connectors uses real databases
DatabaseRecordLookupService: *pooled
DBCPConnectionPool: *pooled
ExecuteSQL: *pooled
ExecuteSQLRecord: *pooled
GenerateTableFetch: *pooled
HikariCPConnectionPool: *pooled
ListDatabaseTables: *pooled
PutDatabaseRecord: *pooled
PutSQL: *pooled
QueryDatabaseTable: *pooled
QueryDatabaseTableRecord: *pooled
SimpleDatabaseLookupService: *pooled
