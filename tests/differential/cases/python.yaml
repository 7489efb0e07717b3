ExecuteScript:
  untested: NiFi 2 has no Python engine for it, so tests/python runs scripts in the styles of MiNiFi C++ and NiFi 1
