SSLContextService:
  untested: only MiNiFi C++ has it
StandardSSLContextService:
  untested: NiFi's processors ran with a stand-in for it
PEMEncodedSSLContextProvider:
  untested: the NiFi that is assembled for the tests lacks it
