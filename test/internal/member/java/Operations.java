package lockstep.member;

import com.hazelcast.config.WanReplicationConfig;
import com.hazelcast.internal.serialization.impl.SerializationUtil;
import com.hazelcast.nio.ObjectDataInput;
import com.hazelcast.nio.ObjectDataOutput;
import com.hazelcast.spi.impl.AllowedDuringPassiveState;
import com.hazelcast.spi.impl.NodeEngineImpl;
import com.hazelcast.spi.impl.operationservice.Operation;
import java.io.IOException;
import java.util.List;
import java.util.UUID;

/** What one member's {@link WanService} or {@link Backups} asks of the others. Hazelcast makes these by reflection. */
public final class Operations {
    private Operations() {
    }

    public static final class AddPublishers extends Operation {
        private List<WanReplicationConfig> schemes;

        public AddPublishers() {
        }

        AddPublishers(List<WanReplicationConfig> schemes) {
            this.schemes = schemes;
        }

        @Override
        public void run() {
            // During a rolling change, the member may not have the service.
            if (getNodeEngine().getWanReplicationService() instanceof WanService service) {
                schemes.forEach(service::addWanReplicationConfigLocally);
            }
        }

        @Override
        protected void writeInternal(ObjectDataOutput out) throws IOException {
            SerializationUtil.writeList(schemes, out);
        }

        @Override
        protected void readInternal(ObjectDataInput in) throws IOException {
            schemes = SerializationUtil.readList(in);
        }
    }

    public static final class StartBackup extends Operation implements AllowedDuringPassiveState {
        @Override
        public void run() {
            ((Backups) ((NodeEngineImpl) getNodeEngine()).getNode().getNodeExtension().getHotRestartService()).startLocally();
        }
    }

    public static final class StartSync extends Operation {
        private Sync.Request request;

        public StartSync() {
        }

        StartSync(Sync.Request request) {
            this.request = request;
        }

        @Override
        public void run() {
            ((WanService) getNodeEngine().getWanReplicationService()).syncOwnPartitions(request);
        }

        @Override
        protected void writeInternal(ObjectDataOutput out) throws IOException {
            out.writeString(request.id().toString());
            out.writeString(request.scheme());
            out.writeString(request.publisher());
            out.writeString(request.map());
        }

        @Override
        protected void readInternal(ObjectDataInput in) throws IOException {
            request = new Sync.Request(UUID.fromString(in.readString()), in.readString(), in.readString(), in.readString());
        }
    }
}
