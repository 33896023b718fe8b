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
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.roaringbitmap.RoaringBitmap;

public class FoldRoaring {
    record SetName(String model, String label, String side) {}

    static final String TOPIC = "roughstream.events";
    static final ObjectMapper JSON = new ObjectMapper();

    final Map<SetName, RoaringBitmap> sets = new LinkedHashMap<>();
    final Map<Integer, String> ids = new HashMap<>();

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
            "auto.offset.reset", "earliest");
        var text = new StringDeserializer();
        try (var consumer = new KafkaConsumer<>(settings, text, text)) {
            consumer.assign(consumer.partitionsFor(TOPIC).stream()
                .map(each -> new TopicPartition(TOPIC, each.partition()))
                .toList());
            while (true) {
                for (var message : consumer.poll(Duration.ofSeconds(1))) {
                    if (!space.equals(message.key())) continue;
                    JsonNode event = JSON.readTree(message.value());
                    if (!event.get("type").asText().equals("changed")) continue;
                    apply(event);
                    boolean complete = event.get("part").equals(event.get("parts"));
                    if (complete && event.get("version").asLong() == version) return;
                }
            }
        }
    }

    /** Each part can be applied as it comes. */
    void apply(JsonNode part) throws IOException {
        if (!part.get("encoding").asText().equals("roaring")) {
            throw new IllegalArgumentException("this space's events list ids, not bitmaps");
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

    static RoaringBitmap bitmap(JsonNode base64) throws IOException {
        var bitmap = new RoaringBitmap();
        bitmap.deserialize(ByteBuffer.wrap(Base64.getDecoder().decode(base64.asText())));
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
