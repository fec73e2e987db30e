package lockstep.member;

import com.hazelcast.config.Config;
import com.hazelcast.config.HotRestartClusterDataRecoveryPolicy;
import com.hazelcast.internal.hotrestart.NoopInternalHotRestartService;
import com.hazelcast.internal.management.dto.ClusterHotRestartStatusDTO;
import com.hazelcast.internal.management.dto.ClusterHotRestartStatusDTO.ClusterHotRestartStatus;
import com.hazelcast.internal.management.dto.ClusterHotRestartStatusDTO.MemberHotRestartStatus;
import java.util.Map;

/** Reports on a recovery that reads no disk. The Go package describes the property. */
final class Recovery extends NoopInternalHotRestartService {
    private final boolean persistent;
    /** What the member is stuck at, if anything. */
    private volatile MemberHotRestartStatus stuck;

    Recovery(Config config) {
        persistent = config.getPersistenceConfig().isEnabled();
        String property = config.getProperty("lockstep.test.recovery");
        stuck = property == null ? null : MemberHotRestartStatus.valueOf(property);
    }

    boolean isOver() {
        return stuck == null;
    }

    @Override
    public ClusterHotRestartStatusDTO getCurrentClusterHotRestartStatus() {
        if (!persistent) {
            return super.getCurrentClusterHotRestartStatus();
        }
        MemberHotRestartStatus own = stuck;
        return new ClusterHotRestartStatusDTO(HotRestartClusterDataRecoveryPolicy.FULL_RECOVERY_ONLY,
                own == null ? ClusterHotRestartStatus.SUCCEEDED : ClusterHotRestartStatus.IN_PROGRESS,
                own == null ? 0 : 90_000, own == null ? 0 : 900_000,
                Map.of("self", own == null ? MemberHotRestartStatus.SUCCESSFUL : own));
    }

    @Override
    public boolean triggerForceStart() {
        return end("ForceStart");
    }

    @Override
    public boolean triggerPartialStart() {
        return end("PartialStart");
    }

    private boolean end(String action) {
        System.out.println("Recovery got " + action);
        stuck = null;
        return true;
    }
}
