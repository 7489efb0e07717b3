package org.penstock.standin;

import java.net.Proxy;
import org.apache.nifi.proxy.ProxyConfiguration;
import org.apache.nifi.proxy.ProxyConfigurationService;

/** A proxy with no login. */
public class StandardProxyConfigurationService extends StandIn implements ProxyConfigurationService {
    public ProxyConfiguration getConfiguration() {
        ProxyConfiguration proxy = new ProxyConfiguration();
        proxy.setProxyType(Proxy.Type.valueOf(setting("proxy-type")));
        proxy.setProxyServerHost(setting("proxy-server-host"));
        proxy.setProxyServerPort(Integer.valueOf(setting("proxy-server-port")));
        return proxy;
    }
}
