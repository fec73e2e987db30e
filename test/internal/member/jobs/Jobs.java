import com.hazelcast.core.Hazelcast;
import com.hazelcast.core.HazelcastInstance;
import com.hazelcast.jet.config.JobConfig;
import com.hazelcast.jet.pipeline.Pipeline;
import com.hazelcast.jet.pipeline.Sinks;
import com.hazelcast.jet.pipeline.SourceBuilder;
import com.hazelcast.jet.pipeline.test.TestSources;
import java.util.UUID;

/** Jet jobs for the tests. jobs.go says what each does. */
public final class Jobs {
    private Jobs() {
    }

    static HazelcastInstance log(HazelcastInstance member, String event) {
        member.getMap("lockstep-test-job-log").set(UUID.randomUUID().toString(), event);
        return member;
    }

    static HazelcastInstance enter(Class<?> main) {
        return log(Hazelcast.bootstrappedInstance(), main.getName());
    }

    static Pipeline batch(boolean fails) {
        Pipeline pipeline = Pipeline.create();
        pipeline.readFrom(TestSources.items("pears")).map(item -> {
            if (fails) {
                throw new IllegalStateException("no price for " + item);
            }
            return item;
        }).writeTo(Sinks.noop());
        return pipeline;
    }

    public static final class Stream {
        public static void main(String[] args) {
            Pipeline pipeline = Pipeline.create();
            pipeline.readFrom(SourceBuilder.stream("idle", context -> log(context.hazelcastInstance(), "started"))
                    .fillBufferFn((member, buffer) -> Thread.sleep(50))
                    .destroyFn(member -> log(member, "stopped"))
                    .build()).withoutTimestamps().writeTo(Sinks.noop());
            enter(Stream.class).getJet().newJob(pipeline);
        }
    }

    public static final class Batch {
        public static void main(String[] args) {
            enter(Batch.class).getJet().newJob(batch(false));
        }
    }

    public static final class Held {
        public static void main(String[] args) throws InterruptedException {
            HazelcastInstance member = enter(Held.class);
            while ("hold".equals(member.getMap("lockstep-test-job-holds").get(Held.class.getName()))) {
                Thread.sleep(200);
            }
            member.getJet().newJob(batch(false));
        }
    }

    public static final class Slow {
        public static void main(String[] args) {
            Pipeline pipeline = Pipeline.create();
            pipeline.readFrom(SourceBuilder.batch("held", context -> context.hazelcastInstance()).fillBufferFn((member, buffer) -> {
                Thread.sleep(50);
                if (!"hold".equals(member.getMap("lockstep-test-job-holds").get(Slow.class.getName()))) {
                    buffer.close();
                }
            }).build()).writeTo(Sinks.noop());
            HazelcastInstance member = enter(Slow.class);
            member.getJet().newJob(pipeline).getFuture().thenRunAsync(() -> log(member, "completed"));
        }
    }

    public static final class Failing {
        public static void main(String[] args) {
            enter(Failing.class).getJet().newJob(batch(true));
        }
    }

    public static final class Fragile {
        public static void main(String[] args) {
            enter(Fragile.class).getJet().newJob(batch(true), new JobConfig().setSuspendOnFailure(true));
        }
    }

    public static final class Throwing {
        public static void main(String[] args) {
            enter(Throwing.class);
            throw new IllegalArgumentException("no licence for plums");
        }
    }
}
