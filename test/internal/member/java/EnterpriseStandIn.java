package lockstep.member;

import com.hazelcast.config.Config;
import com.hazelcast.config.EndpointConfig;
import com.hazelcast.config.ServerSocketEndpointConfig;
import com.hazelcast.config.cp.CPSubsystemConfig;
import com.hazelcast.instance.EndpointQualifier;
import com.hazelcast.instance.impl.DefaultNodeContext;
import com.hazelcast.instance.impl.DefaultNodeExtension;
import com.hazelcast.instance.impl.Node;
import com.hazelcast.instance.impl.NodeExtension;
import com.hazelcast.internal.hotrestart.InternalHotRestartService;
import com.hazelcast.wan.impl.WanReplicationService;

/**
 * Lets an open-source member start from an Enterprise configuration. By now Hazelcast has parsed
 * and validated all of it. What open source would refuse is turned off, and classes of our own
 * play WAN sync, TLS for clients, and the recovery of persisted data.
 */
final class EnterpriseStandIn extends DefaultNodeContext {
    private final Recovery recovery;

    EnterpriseStandIn(Config config) throws Exception {
        recovery = new Recovery(config);
        config.getPersistenceConfig().setEnabled(false);
        config.getHotRestartPersistenceConfig().setEnabled(false);
        config.setCPSubsystemConfig(new CPSubsystemConfig());
        config.getNativeMemoryConfig().setEnabled(false);
        config.getNamespacesConfig().setEnabled(false);
        config.getJetConfig().setLosslessRestartEnabled(false);
        config.getSqlConfig().setCatalogPersistenceEnabled(false);

        var endpoints = config.getAdvancedNetworkConfig().getEndpointConfigs();
        if (endpoints.get(EndpointQualifier.CLIENT) instanceof ServerSocketEndpointConfig clients && clients.getSSLConfig() != null) {
            TlsFront.takeOver(clients);
        }
        for (EndpointConfig endpoint : endpoints.values()) {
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
