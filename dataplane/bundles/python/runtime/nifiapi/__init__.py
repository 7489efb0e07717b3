"""The Python API of Apache NiFi 2, as Penstock provides it."""
