import java.util.Map;
import java.util.Set;
import org.apache.kafka.common.errors.PolicyViolationException;
import org.apache.kafka.server.policy.CreateTopicPolicy;

/** Refuses topic settings as the service would that the topic's name starts with. */
public class ManagedPolicy implements CreateTopicPolicy {
    private static final Set<String> SERVERLESS =
        Set.of("cleanup.policy", "retention.ms", "retention.bytes", "max.message.bytes");

    public void validate(RequestMetadata request) {
        request.configs().forEach((name, value) -> {
            boolean small = name.equals("segment.bytes") && Long.parseLong(value) < 50 << 20;
            boolean forEver = name.equals("retention.ms") && value.equals("-1");
            if (request.topic().startsWith("confluent") && small
                || request.topic().startsWith("serverless") && !SERVERLESS.contains(name)
                || request.topic().startsWith("forgetful") && forEver) {
                throw new PolicyViolationException(name + " may not be " + value);
            }
        });
    }

    public void configure(Map<String, ?> settings) {}

    public void close() {}
}
