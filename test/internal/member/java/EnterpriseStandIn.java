package lockstep.member;

import com.hazelcast.config.Config;
import com.hazelcast.config.EndpointConfig;
import com.hazelcast.config.ServerSocketEndpointConfig;
import com.hazelcast.config.cp.CPSubsystemConfig;
import com.hazelcast.hotrestart.HotRestartService;
import com.hazelcast.instance.ProtocolType;
import com.hazelcast.instance.impl.DefaultNodeContext;
import com.hazelcast.instance.impl.DefaultNodeExtension;
import com.hazelcast.instance.impl.Node;
import com.hazelcast.instance.impl.NodeExtension;
import com.hazelcast.internal.hotrestart.InternalHotRestartService;
import com.hazelcast.wan.impl.WanReplicationService;

/**
 * Lets an open-source member start from an Enterprise configuration. By now Hazelcast has parsed
 * and validated all of it. What open source would refuse is turned off, and classes of our own
 * play WAN publishers, TLS for clients and WAN, backups, and the recovery of persisted data.
 */
final class EnterpriseStandIn extends DefaultNodeContext {
    private final Recovery recovery;
    private final Backups backups;

    EnterpriseStandIn(Config config) throws Exception {
        recovery = new Recovery(config);
        backups = new Backups(config);
        config.getPersistenceConfig().setEnabled(false);
        config.getHotRestartPersistenceConfig().setEnabled(false);
        config.setCPSubsystemConfig(new CPSubsystemConfig());
        config.getNativeMemoryConfig().setEnabled(false);
        config.getNamespacesConfig().setEnabled(false);
        config.getJetConfig().setLosslessRestartEnabled(false);
        config.getSqlConfig().setCatalogPersistenceEnabled(false);

        var endpoints = config.getAdvancedNetworkConfig().getEndpointConfigs();
        for (EndpointConfig endpoint : endpoints.values()) {
            if (endpoint instanceof ServerSocketEndpointConfig socket && socket.getSSLConfig() != null && socket.getProtocolType() != ProtocolType.MEMBER) {
                TlsFront.takeOver(socket);
            }
            endpoint.setSSLConfig(null);
        }
    }

    @Override
    public NodeExtension createNodeExtension(Node member) {
        return new DefaultNodeExtension(member) {
            @Override
            public <T> T createService(Class<T> type, Object... parameters) {
                if (type == WanReplicationService.class) {
                    return type.cast(new WanService(node));
                }
                return super.createService(type, parameters);
            }

            @Override
            public HotRestartService getHotRestartService() {
                return backups.of(node);
            }

            @Override
            public InternalHotRestartService getInternalHotRestartService() {
                return recovery;
            }

            @Override
            public boolean isReady() {
                return super.isReady() && recovery.isOver();
            }
        };
    }
}
