package lockstep.member;

import com.hazelcast.config.Config;
import com.hazelcast.instance.impl.DefaultNodeContext;
import com.hazelcast.instance.impl.HazelcastInstanceFactory;

/** Starts an ordinary open-source member or, given the licence key "stand-in", an {@link EnterpriseStandIn}. */
public final class Main {
    private Main() {
    }

    public static void main(String[] args) throws Exception {
        Config config = Config.load();
        HazelcastInstanceFactory.newHazelcastInstance(config, config.getInstanceName(),
                "stand-in".equals(config.getLicenseKey()) ? new EnterpriseStandIn(config) : new DefaultNodeContext());
    }
}
