package lockstep.member;

import com.hazelcast.config.SSLConfig;
import com.hazelcast.config.ServerSocketEndpointConfig;
import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.net.InetAddress;
import java.net.Socket;
import java.security.KeyStore;
import javax.net.ssl.KeyManagerFactory;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLServerSocket;
import javax.net.ssl.TrustManagerFactory;

/** Ends TLS in front of a socket, with Java's own TLS and Hazelcast's documented properties. */
final class TlsFront {
    private static final int PLAIN_PORT_OFFSET = 10_000;

    private TlsFront() {
    }

    static void takeOver(ServerSocketEndpointConfig socket) throws Exception {
        SSLConfig ssl = socket.getSSLConfig();
        KeyManagerFactory keys = KeyManagerFactory.getInstance(KeyManagerFactory.getDefaultAlgorithm());
        keys.init(load(ssl, "keyStore"), ssl.getProperty("keyStorePassword").toCharArray());
        TrustManagerFactory trust = TrustManagerFactory.getInstance(TrustManagerFactory.getDefaultAlgorithm());
        trust.init(load(ssl, "trustStore"));
        SSLContext context = SSLContext.getInstance(ssl.getProperty("protocol"));
        context.init(keys.getKeyManagers(), trust.getTrustManagers(), null);

        String address = System.getProperty("hazelcast.local.localAddress");
        InetAddress own = address == null ? null : InetAddress.getByName(address);
        SSLServerSocket front = (SSLServerSocket) context.getServerSocketFactory().createServerSocket(socket.getPort(), 0, own);
        front.setNeedClientAuth("REQUIRED".equals(ssl.getProperty("mutualAuthentication")));
        int plainPort = socket.getPort() + PLAIN_PORT_OFFSET;
        socket.setPort(plainPort);
        inBackground(() -> {
            while (true) {
                Socket outer = front.accept();
                inBackground(() -> {
                    try (outer; Socket inner = new Socket(outer.getLocalAddress(), plainPort)) {
                        inBackground(() -> relay(inner, outer));
                        relay(outer, inner);
                    }
                });
            }
        });
    }

    private static KeyStore load(SSLConfig ssl, String name) throws Exception {
        KeyStore store = KeyStore.getInstance(ssl.getProperty(name + "Type"));
        try (InputStream file = new FileInputStream(ssl.getProperty(name))) {
            store.load(file, ssl.getProperty(name + "Password").toCharArray());
        }
        return store;
    }

    private static void relay(Socket from, Socket to) throws IOException {
        try (to) {
            from.getInputStream().transferTo(to.getOutputStream());
        }
    }

    private interface Work {
        void run() throws IOException;
    }

    private static void inBackground(Work work) {
        Thread thread = new Thread(() -> {
            try {
                work.run();
            } catch (IOException e) {
                System.out.println("TLS front: " + e);
            }
        });
        thread.setDaemon(true);
        thread.start();
    }
}
