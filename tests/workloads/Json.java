package workloads;

import java.util.LinkedHashMap;
import java.util.Map;
import java.util.StringJoiner;

/** Encodes the answers that workloads give. */
final class Json {
    static Map<Object, Object> object(Object... keysAndValues) {
        Map<Object, Object> object = new LinkedHashMap<>();
        for (int i = 0; i < keysAndValues.length; i += 2) object.put(keysAndValues[i], keysAndValues[i + 1]);
        return object;
    }

    static String of(Object value) {
        if (value instanceof String) return quoted((String) value);
        if (value instanceof StackTraceElement) {
            StackTraceElement frame = (StackTraceElement) value;
            return of(object("class", frame.getClassName(), "method", frame.getMethodName(),
                    "file", frame.getFileName(), "line", frame.getLineNumber()));
        }
        if (value instanceof Map) {
            StringJoiner members = new StringJoiner(",", "{", "}");
            ((Map<?, ?>) value).forEach((key, member) -> members.add(of(key) + ":" + of(member)));
            return members.toString();
        }
        if (value instanceof Iterable) {
            StringJoiner items = new StringJoiner(",", "[", "]");
            for (Object item : (Iterable<?>) value) items.add(of(item));
            return items.toString();
        }
        return String.valueOf(value);
    }

    private static String quoted(String text) {
        StringBuilder quoted = new StringBuilder("\"");
        for (char c : text.toCharArray()) {
            if (c < ' ' || c > '~' || c == '"' || c == '\\') quoted.append(String.format("\\u%04x", (int) c));
            else quoted.append(c);
        }
        return quoted.append('"').toString();
    }
}
