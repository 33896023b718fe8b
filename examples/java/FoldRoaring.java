// Folds the events of a Roaring-encoded space up to a version, and prints each set as a JSON line.
//
//     mvn -q -f examples/java dependency:copy-dependencies
//     java -cp 'examples/java/target/dependency/*' examples/java/FoldRoaring.java SPACE VERSION

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.Base64;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.roaringbitmap.RoaringBitmap;

public class FoldRoaring {
    record SetName(String model, String label, String side) {}

    static final String TOPIC =
        System.getenv().getOrDefault("ROUGHSTREAM_PREFIX", "roughstream") + ".events";
    static final Set<String> BEGIN = Set.of("create_space", "restore_space");
    static final ObjectMapper JSON = new ObjectMapper();

    final Map<SetName, RoaringBitmap> sets = new LinkedHashMap<>();
    final Map<Integer, String> ids = new HashMap<>();
    boolean isWhole = false;

    public static void main(String[] arguments) throws IOException {
        if (arguments.length != 2) {
            throw new IllegalArgumentException("usage: FoldRoaring.java SPACE VERSION");
        }
        System.setProperty("org.slf4j.simpleLogger.defaultLogLevel", "warn");
        var space = new FoldRoaring();
        space.readUpTo(arguments[0], Long.parseLong(arguments[1]));
        space.print();
    }

    void readUpTo(String space, long version) throws IOException {
        var brokers = System.getenv("ROUGHSTREAM_KAFKA");
        Map<String, Object> settings = Map.of(
            "bootstrap.servers", Objects.requireNonNull(brokers, "set ROUGHSTREAM_KAFKA"),
            // The Java client's default would also return events that were rolled back.
            "isolation.level", "read_committed",
            "allow.auto.create.topics", false,
            // If a compaction overtakes this consumer, it must fail and not skip ahead.
            "auto.offset.reset", "none");
        var text = new StringDeserializer();
        try (var consumer = new KafkaConsumer<>(settings, text, text)) {
            consumer.assign(consumer.partitionsFor(TOPIC).stream()
                .map(each -> new TopicPartition(TOPIC, each.partition()))
                .toList());
            consumer.seekToBeginning(consumer.assignment());
            while (true) {
                for (var message : consumer.poll(Duration.ofSeconds(1))) {
                    if (!space.equals(message.key())) continue;
                    JsonNode event = JSON.readTree(message.value());
                    if (!event.has("changes")) continue;
                    if (event.get("version").asLong() > version) {
                        throw new IllegalStateException(
                            "the events no longer give the whole sets of version " + version);
                    }
                    apply(event);
                    boolean complete = event.get("part").equals(event.get("parts"));
                    if (isWhole && complete && event.get("version").asLong() == version) return;
                }
            }
        }
    }

    /** Each part can be applied as it comes. */
    void apply(JsonNode part) throws IOException {
        if (!part.get("encoding").asText().equals("roaring")) {
            throw new IllegalArgumentException("this space's events list ids, not bitmaps");
        }
        // After a compaction the first events are only changes, so wait for the whole sets.
        // A renumbering comes as a checkpoint too, which lists every object's new position.
        boolean begins = part.get("type").asText().equals("checkpoint")
            || BEGIN.contains(part.get("cause").get("type").asText());
        if (begins && part.get("part").asInt() == 1) {
            sets.clear();
            ids.clear();
            isWhole = true;
        }
        for (JsonNode objects : part.path("objects_added")) {
            var positions = bitmap(objects.get("positions")).getIntIterator();
            for (JsonNode id : objects.get("ids")) ids.put(positions.next(), id.asText());
        }
        for (JsonNode change : part.get("changes")) {
            var name = new SetName(
                change.get("model").asText(),
                change.get("class").asText(),
                change.get("set").asText());
            var members = sets.computeIfAbsent(name, unused -> new RoaringBitmap());
            members.or(bitmap(change.get("added")));
            members.andNot(bitmap(change.get("removed")));
        }
    }

    /** After a renumbering, the text starts with the event's numbering and a colon. */
    static RoaringBitmap bitmap(JsonNode text) throws IOException {
        var base64 = text.asText().substring(text.asText().indexOf(':') + 1);
        var bitmap = new RoaringBitmap();
        bitmap.deserialize(ByteBuffer.wrap(Base64.getDecoder().decode(base64)));
        return bitmap;
    }

    /** An object whose id no event has listed is numbered from 1. */
    String idAt(int position) {
        return ids.getOrDefault(position, Integer.toString(position + 1));
    }

    void print() throws IOException {
        for (var set : sets.entrySet()) {
            var name = set.getKey();
            var members = set.getValue().stream().mapToObj(this::idAt).toList();
            System.out.write(JSON.writeValueAsBytes(Map.of(
                "model", name.model(),
                "class", name.label(),
                "set", name.side(),
                "members", members)));
            System.out.println();
        }
    }
}
