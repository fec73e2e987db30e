import com.hazelcast.core.Hazelcast;
import com.hazelcast.jet.Util;
import com.hazelcast.jet.aggregate.AggregateOperations;
import com.hazelcast.jet.config.JobConfig;
import com.hazelcast.jet.config.ProcessingGuarantee;
import com.hazelcast.jet.pipeline.JournalInitialPosition;
import com.hazelcast.jet.pipeline.Pipeline;
import com.hazelcast.jet.pipeline.Sinks;
import com.hazelcast.jet.pipeline.Sources;
import java.util.Map;

/** Follows the map "orders", of order numbers and products, and keeps each product's count in "sold". */
public final class CountOrders {
    public static void main(String[] args) {
        Pipeline pipeline = Pipeline.create();
        pipeline.readFrom(Sources.<String, String>mapJournal("orders", JournalInitialPosition.START_FROM_OLDEST))
                .withoutTimestamps()
                .groupingKey(Map.Entry::getValue)
                .rollingAggregate(AggregateOperations.counting())
                .map(count -> Util.entry(count.getKey(), count.getValue().toString()))
                .writeTo(Sinks.map("sold"));

        // With snapshots the counts outlast a roll, a suspension and the loss of a member.
        JobConfig config = new JobConfig().setProcessingGuarantee(ProcessingGuarantee.EXACTLY_ONCE);

        // This runs inside a member, so it must return without waiting for the job.
        Hazelcast.bootstrappedInstance().getJet().newJob(pipeline, config);
    }
}
