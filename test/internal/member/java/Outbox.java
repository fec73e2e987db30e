package lockstep.member;

import com.hazelcast.config.AbstractWanPublisherConfig;
import com.hazelcast.config.WanBatchPublisherConfig;
import com.hazelcast.config.WanReplicationConfig;
import com.hazelcast.instance.impl.Node;
import com.hazelcast.internal.management.events.WanReplicationEventDroppedEvent;
import com.hazelcast.wan.WanEvent;
import com.hazelcast.wan.WanPublisher;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * One publisher's queue on one member. It counts changes, and drops those beyond its capacity. It
 * connects to the first endpoint only when it has some, and then takes them as sent.
 */
final class Outbox implements WanPublisher<Object> {
    private static final int CONNECT_TIMEOUT_MILLIS = 500;

    private final Node node;
    private final String scheme;
    private final WanBatchPublisherConfig config;
    private final AtomicInteger queued = new AtomicInteger();
    private volatile boolean connected;

    Outbox(Node node, String scheme, WanBatchPublisherConfig config) {
        this.node = node;
        this.scheme = scheme;
        this.config = config;
    }

    @Override
    public void publishReplicationEvent(WanEvent<Object> event) {
        if (queued.incrementAndGet() > config.getQueueCapacity()) {
            node.getManagementCenterService().log(new WanReplicationEventDroppedEvent(scheme, event.getObjectName(), config.getPublisherId()));
        }
    }

    /** Sends what there is to send, and reports whether there is a connection. */
    boolean flush() {
        if (!connected && queued.get() > 0) {
            String[] endpoint = config.getTargetEndpoints().split("[:,]");
            try (Socket socket = new Socket()) {
                socket.connect(new InetSocketAddress(endpoint[0], Integer.parseInt(endpoint[1])), CONNECT_TIMEOUT_MILLIS);
                connected = true;
            } catch (IOException e) {
                return false;
            }
        }
        if (connected) {
            queued.set(0);
        }
        return connected;
    }

    @Override
    public void init(WanReplicationConfig schemeConfig, AbstractWanPublisherConfig publisherConfig) {
    }

    @Override
    public void shutdown() {
    }

    @Override
    public void doPrepublicationChecks() {
    }

    @Override
    public void publishReplicationEventBackup(WanEvent<Object> event) {
    }
}
