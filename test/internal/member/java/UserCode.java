package lockstep.member;

import com.hazelcast.core.EntryEvent;
import com.hazelcast.map.MapStoreAdapter;
import com.hazelcast.map.listener.EntryAddedListener;
import com.hazelcast.query.extractor.ValueCollector;
import com.hazelcast.query.extractor.ValueExtractor;

/** Classes that do nothing, for a test's Map to name. */
public final class UserCode {
    private UserCode() {
    }

    public static final class Store extends MapStoreAdapter<Object, Object> {
    }

    public static final class Listener implements EntryAddedListener<Object, Object> {
        @Override
        public void entryAdded(EntryEvent<Object, Object> event) {
        }
    }

    public static final class Extractor implements ValueExtractor<Object, Object> {
        @Override
        @SuppressWarnings("rawtypes")
        public void extract(Object target, Object argument, ValueCollector collector) {
        }
    }
}
