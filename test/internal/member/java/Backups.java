package lockstep.member;

import com.hazelcast.cluster.Member;
import com.hazelcast.config.Config;
import com.hazelcast.instance.impl.Node;
import com.hazelcast.internal.hotrestart.NoOpHotRestartService;
import com.hazelcast.persistence.BackupTaskState;
import com.hazelcast.persistence.BackupTaskStatus;
import java.io.File;
import java.util.concurrent.atomic.AtomicBoolean;

/** Reports on backups that copy nothing. The Go package describes how a test steers them. */
final class Backups extends NoOpHotRestartService {
    private static final String CONTROLS = "lockstep-test-backups";

    private final File folder;
    private final AtomicBoolean withheld = new AtomicBoolean();
    private volatile Node node;
    private volatile BackupTaskState state = BackupTaskState.NO_TASK;

    Backups(Config config) {
        folder = config.getPersistenceConfig().isEnabled() ? config.getPersistenceConfig().getBackupDir() : null;
    }

    Backups of(Node member) {
        node = member;
        return this;
    }

    @Override
    public void backup() {
        node.getLogger(Backups.class).info("Backup requested while " + node.getClusterService().getClusterState());
        Controls controls = new Controls(node.hazelcastInstance, CONTROLS);
        if (controls.is(Controls.REFUSE)) {
            throw new IllegalStateException("The test refuses to back up");
        }
        for (Member member : node.getClusterService().getMembers()) {
            node.getNodeEngine().getOperationService().invokeOnTarget(null, new Operations.StartBackup(), member.getAddress()).joinInternal();
        }
        if (controls.is(Controls.WITHHOLD_ANSWER) && !withheld.getAndSet(true)) {
            controls.waitWhile(Controls.WITHHOLD_ANSWER);
        }
    }

    void startLocally() {
        state = BackupTaskState.IN_PROGRESS;
        Thread thread = new Thread(() -> {
            Controls controls = new Controls(node.hazelcastInstance, CONTROLS);
            controls.waitWhile(Controls.HOLD);
            state = controls.is(Controls.FAIL) ? BackupTaskState.FAILURE : BackupTaskState.SUCCESS;
        }, "backup");
        thread.setDaemon(true);
        thread.start();
    }

    @Override
    public BackupTaskStatus getBackupTaskStatus() {
        return new BackupTaskStatus(state, state == BackupTaskState.SUCCESS ? 1 : 0, 1);
    }

    @Override
    public boolean isHotBackupEnabled() {
        return folder != null;
    }

    @Override
    public String getBackupDirectory() {
        return folder == null ? null : folder.getPath();
    }
}
