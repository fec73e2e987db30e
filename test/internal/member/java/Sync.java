package lockstep.member;

import com.hazelcast.client.HazelcastClient;
import com.hazelcast.client.config.ClientConfig;
import com.hazelcast.client.config.RoutingMode;
import com.hazelcast.config.WanBatchPublisherConfig;
import com.hazelcast.core.HazelcastInstance;
import com.hazelcast.instance.impl.Node;
import com.hazelcast.internal.management.events.Event;
import com.hazelcast.internal.management.events.WanFullSyncFinishedEvent;
import com.hazelcast.internal.management.events.WanSyncIgnoredEvent;
import com.hazelcast.internal.management.events.WanSyncProgressUpdateEvent;
import com.hazelcast.internal.management.events.WanSyncStartedEvent;
import com.hazelcast.map.IMap;
import java.time.Duration;
import java.time.Instant;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import java.util.stream.Collectors;

/** Copies the partitions that one member owns to the target cluster, and reports as it goes. */
final class Sync implements Runnable {
    record Request(UUID id, String scheme, String publisher, String map) {
    }

    private static final int CLIENT_PORT = 5701;

    private final Node node;
    private final Request request;
    private final WanBatchPublisherConfig publisher;
    private final Controls controls;

    Sync(Node node, Request request, WanBatchPublisherConfig publisher) {
        this.node = node;
        this.request = request;
        this.publisher = publisher;
        this.controls = new Controls(node.hazelcastInstance, request.map());
    }

    @Override
    public void run() {
        if (controls.is(Controls.SILENT)) {
            return;
        }
        if (controls.is(Controls.IGNORE)) {
            emit(new WanSyncIgnoredEvent(request.id(), request.scheme(), request.publisher(), request.map(),
                    "The test ignores this sync."));
            return;
        }
        emit(new WanSyncStartedEvent(request.id(), request.scheme(), request.publisher(), request.map()));
        HazelcastInstance target = HazelcastClient.newHazelcastClient(targetConfig());
        try {
            copyTo(target.getMap(request.map()));
        } finally {
            target.shutdown();
        }
    }

    private void copyTo(IMap<Object, Object> target) {
        Instant start = Instant.now();
        IMap<Object, Object> source = node.hazelcastInstance.getMap(request.map());
        Map<Integer, Set<Object>> keys = new HashSet<>(source.localKeySet()).stream()
                .collect(Collectors.groupingBy(key -> node.getPartitionService().getPartitionId(key), Collectors.toSet()));
        List<Integer> partitions = node.getPartitionService().getMemberPartitions(node.getThisAddress());

        int done = 0;
        int records = 0;
        for (int partition : partitions) {
            if (done == partitions.size() / 2) {
                controls.waitWhile(Controls.HOLD);
            }
            Map<Object, Object> entries = source.getAll(keys.getOrDefault(partition, Set.of()));
            target.putAll(entries);
            done++;
            records += entries.size();
            emit(new WanSyncProgressUpdateEvent(request.id(), request.scheme(), request.publisher(), request.map(),
                    partitions.size(), done, records));
        }
        emit(new WanFullSyncFinishedEvent(request.id(), request.scheme(), request.publisher(), request.map(),
                Duration.between(start, Instant.now()).toSeconds(), records, done));
    }

    /** Open-source members don't speak the WAN protocol, so this goes to the endpoints' client port. */
    private ClientConfig targetConfig() {
        ClientConfig config = new ClientConfig().setClusterName(publisher.getClusterName());
        config.getMetricsConfig().setEnabled(false);
        config.getConnectionStrategyConfig().getConnectionRetryConfig().setClusterConnectTimeoutMillis(60_000);
        config.getNetworkConfig().getAutoDetectionConfig().setEnabled(false);
        config.getNetworkConfig().getClusterRoutingConfig().setRoutingMode(RoutingMode.SINGLE_MEMBER);
        for (String endpoint : publisher.getTargetEndpoints().split(",")) {
            config.getNetworkConfig().addAddress(endpoint.trim().replaceFirst(":\\d+$", "") + ":" + CLIENT_PORT);
        }
        return config;
    }

    private void emit(Event event) {
        node.getManagementCenterService().log(event);
    }
}
