package lockstep.member;

import com.hazelcast.cluster.Member;
import com.hazelcast.config.InvalidConfigurationException;
import com.hazelcast.config.WanBatchPublisherConfig;
import com.hazelcast.config.WanReplicationConfig;
import com.hazelcast.instance.impl.Node;
import com.hazelcast.internal.management.events.WanConfigurationExtendedEvent;
import com.hazelcast.internal.monitor.LocalWanStats;
import com.hazelcast.internal.monitor.impl.LocalWanPublisherStatsImpl;
import com.hazelcast.internal.monitor.impl.LocalWanStatsImpl;
import com.hazelcast.internal.services.PostJoinAwareService;
import com.hazelcast.spi.impl.operationservice.Operation;
import com.hazelcast.wan.WanPublisherState;
import com.hazelcast.wan.impl.AddWanConfigResult;
import com.hazelcast.wan.impl.DelegatingWanScheme;
import com.hazelcast.wan.impl.WanReplicationServiceImpl;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;

/**
 * Stands in for the WAN service of Hazelcast Enterprise. It keeps publishers and their states, and
 * copies a map when asked to sync. It doesn't replicate changes, so whatever a test finds at the
 * target came by a sync.
 */
final class WanService extends WanReplicationServiceImpl implements PostJoinAwareService {
    private record Key(String scheme, String publisher) {
    }

    private final Node node;
    private final Map<Key, WanBatchPublisherConfig> publishers = new ConcurrentHashMap<>();
    private final Map<Key, WanPublisherState> states = new ConcurrentHashMap<>();
    private final Map<String, DelegatingWanScheme> outboxes = new ConcurrentHashMap<>();

    WanService(Node node) {
        super(node);
        this.node = node;
        node.getConfig().getWanReplicationConfigs().values().forEach(this::addWanReplicationConfigLocally);
    }

    @Override
    public DelegatingWanScheme getWanReplicationPublishers(String scheme) {
        return outboxes.computeIfAbsent(scheme, name -> new DelegatingWanScheme(name, new ConcurrentHashMap<>()));
    }

    /** A map asks only once, and may get its first publisher later. */
    @Override
    public boolean hasWanReplicationScheme(String scheme) {
        return true;
    }

    @Override
    public AddWanConfigResult addWanReplicationConfig(WanReplicationConfig scheme) {
        List<String> added = new ArrayList<>();
        List<String> ignored = new ArrayList<>();
        for (WanBatchPublisherConfig publisher : scheme.getBatchPublisherConfigs()) {
            String id = getWanPublisherId(publisher);
            (publishers.containsKey(new Key(scheme.getName(), id)) ? ignored : added).add(id);
        }
        onEveryMember(() -> new Operations.AddPublishers(List.of(scheme)));
        node.getManagementCenterService().log(new WanConfigurationExtendedEvent(scheme.getName(), added));
        return new AddWanConfigResult(added, ignored);
    }

    /** A publisher that is known keeps its settings and its state. */
    @Override
    public void addWanReplicationConfigLocally(WanReplicationConfig scheme) {
        for (WanBatchPublisherConfig publisher : scheme.getBatchPublisherConfigs()) {
            Key key = new Key(scheme.getName(), getWanPublisherId(publisher));
            states.putIfAbsent(key, publisher.getInitialPublisherState());
            if (publishers.putIfAbsent(key, publisher) == null) {
                getWanReplicationPublishers(key.scheme()).addPublisher(key.publisher(), new Outbox(node, key.scheme(), publisher.setPublisherId(key.publisher())));
            }
        }
    }

    /** A newcomer learns the publishers but not their states, which belong to each member. */
    @Override
    public Operation getPostJoinOperation() {
        List<WanReplicationConfig> schemes = new ArrayList<>();
        publishers.forEach((key, publisher) ->
                schemes.add(new WanReplicationConfig().setName(key.scheme()).addBatchReplicationPublisherConfig(publisher)));
        return new Operations.AddPublishers(schemes);
    }

    @Override
    public void pause(String scheme, String publisher) {
        states.put(known(scheme, publisher), WanPublisherState.PAUSED);
    }

    @Override
    public void stop(String scheme, String publisher) {
        states.put(known(scheme, publisher), WanPublisherState.STOPPED);
    }

    @Override
    public void resume(String scheme, String publisher) {
        states.put(known(scheme, publisher), WanPublisherState.REPLICATING);
    }

    @Override
    public void removeWanEvents(String scheme, String publisher) {
        known(scheme, publisher);
        node.getLogger(WanService.class).info("Cleared the queues of " + publisher);
    }

    @Override
    public Map<String, LocalWanStats> getStats() {
        Map<String, LocalWanStats> schemes = new HashMap<>();
        states.forEach((key, state) -> {
            LocalWanPublisherStatsImpl stats = new LocalWanPublisherStatsImpl();
            stats.setState(state);
            stats.setConnected(getWanReplicationPublishers(key.scheme()).getPublisher(key.publisher()) instanceof Outbox outbox && outbox.flush());
            schemes.computeIfAbsent(key.scheme(), name -> new LocalWanStatsImpl())
                    .getLocalWanPublisherStats().put(key.publisher(), stats);
        });
        return schemes;
    }

    @Override
    public UUID syncMap(String scheme, String publisher, String map) {
        known(scheme, publisher);
        Controls controls = new Controls(node.hazelcastInstance, map);
        Sync.Request request = new Sync.Request(UUID.randomUUID(), scheme, publisher, map);
        controls.count(request.id());
        if (controls.is(Controls.REFUSE)) {
            throw new IllegalStateException("The test refuses to sync " + map);
        }
        controls.waitWhile(Controls.SWALLOW);
        onEveryMember(() -> new Operations.StartSync(request));
        controls.waitWhile(Controls.WITHHOLD_ANSWER);
        return request.id();
    }

    void syncOwnPartitions(Sync.Request request) {
        WanBatchPublisherConfig publisher = publishers.get(known(request.scheme(), request.publisher()));
        Thread thread = new Thread(new Sync(node, request, publisher), "wan-sync-" + request.id());
        thread.setDaemon(true);
        thread.start();
    }

    private Key known(String scheme, String publisher) {
        Key key = new Key(scheme, publisher);
        if (!publishers.containsKey(key)) {
            throw new InvalidConfigurationException("Scheme " + scheme + " has no publisher " + publisher);
        }
        return key;
    }

    private void onEveryMember(Supplier<Operation> operation) {
        for (Member member : node.getClusterService().getMembers()) {
            node.getNodeEngine().getOperationService()
                    .invokeOnTarget(SERVICE_NAME, operation.get(), member.getAddress()).joinInternal();
        }
    }
}
