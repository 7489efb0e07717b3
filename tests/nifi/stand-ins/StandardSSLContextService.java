package org.penstock.standin;

import java.io.File;
import java.io.FileInputStream;
import java.io.InputStream;
import java.security.KeyStore;
import java.security.cert.CertificateFactory;
import java.util.Optional;
import javax.net.ssl.KeyManager;
import javax.net.ssl.KeyManagerFactory;
import javax.net.ssl.SSLContext;
import javax.net.ssl.TrustManager;
import javax.net.ssl.TrustManagerFactory;
import javax.net.ssl.X509ExtendedKeyManager;
import javax.net.ssl.X509TrustManager;
import org.apache.nifi.ssl.SSLContextProvider;

/** A PKCS#12 keystore, and one trusted certificate in PEM. */
public class StandardSSLContextService extends StandIn implements SSLContextProvider {
    public SSLContext createContext() {
        try {
            SSLContext context = SSLContext.getInstance("TLS");
            context.init(new KeyManager[] {createKeyManager().get()}, new TrustManager[] {createTrustManager()}, null);
            return context;
        } catch (Exception error) {
            throw new IllegalStateException(error);
        }
    }

    public Optional<X509ExtendedKeyManager> createKeyManager() {
        try {
            char[] password = setting("Keystore Password").toCharArray();
            KeyManagerFactory factory = KeyManagerFactory.getInstance(KeyManagerFactory.getDefaultAlgorithm());
            factory.init(KeyStore.getInstance(new File(setting("Keystore Filename")), password), password);
            return Optional.of((X509ExtendedKeyManager) factory.getKeyManagers()[0]);
        } catch (Exception error) {
            throw new IllegalStateException(error);
        }
    }

    public X509TrustManager createTrustManager() {
        try (InputStream pem = new FileInputStream(setting("Truststore Filename"))) {
            KeyStore store = KeyStore.getInstance("PKCS12");
            store.load(null, null);
            store.setCertificateEntry("trusted", CertificateFactory.getInstance("X.509").generateCertificate(pem));
            TrustManagerFactory factory = TrustManagerFactory.getInstance(TrustManagerFactory.getDefaultAlgorithm());
            factory.init(store);
            return (X509TrustManager) factory.getTrustManagers()[0];
        } catch (Exception error) {
            throw new IllegalStateException(error);
        }
    }
}
