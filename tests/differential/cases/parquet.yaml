ParquetReader:
  untested: this NiFi lacks Parquet; tests/connectors tries it against Apache Arrow
ParquetRecordSetWriter:
  untested: this NiFi lacks Parquet; tests/connectors tries it against Apache Arrow
