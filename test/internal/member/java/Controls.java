package lockstep.member;

import com.hazelcast.core.HazelcastInstance;
import java.util.UUID;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;

/** How a test steers and counts the syncs of one map, or steers backups. The Go package describes the names. */
record Controls(HazelcastInstance cluster, String map) {
    static final String HOLD = "hold";
    static final String SILENT = "silent";
    static final String REFUSE = "refuse";
    static final String IGNORE = "ignore";
    static final String FAIL = "fail";
    static final String SWALLOW = "swallow";
    static final String WITHHOLD_ANSWER = "withhold-answer";

    private static final String MODES = "lockstep-test-wan-modes";
    private static final String REQUESTS = "lockstep-test-wan-requests";

    void count(UUID sync) {
        cluster.getMap(REQUESTS).set(sync.toString(), map);
    }

    boolean is(String mode) {
        return mode.equals(cluster.getMap(MODES).get(map));
    }

    void waitWhile(String mode) {
        while (is(mode)) {
            LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(100));
        }
    }
}
