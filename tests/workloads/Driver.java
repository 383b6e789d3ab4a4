package workloads;

import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.lang.reflect.Method;

/**
 * Runs the other workloads for a test. The line "Heap.retain 16" calls that static method, and is
 * answered with "REPLY" and its result as JSON. Between commands this thread does nothing.
 */
public final class Driver {
    public static void main(String[] args) throws Exception {
        Thread.setDefaultUncaughtExceptionHandler((thread, failure) -> {
            failure.printStackTrace();
            Runtime.getRuntime().halt(1);
        });
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
        reply("ready");
        for (String line; (line = input.readLine()) != null; ) {
            reply(run(line.split(" ")));
        }
        System.exit(0);
    }

    private static void reply(Object result) {
        System.out.println("REPLY " + Json.of(result));
    }

    private static Object run(String[] words) throws Exception {
        Method command = find(words[0]);
        Class<?>[] types = command.getParameterTypes();
        Object[] arguments = new Object[types.length];
        for (int i = 0; i < types.length; i++) {
            arguments[i] = types[i] == int.class ? Integer.valueOf(words[i + 1]) : words[i + 1];
        }
        return command.invoke(null, arguments);
    }

    private static Method find(String command) throws ReflectiveOperationException {
        String[] parts = command.split("\\.");
        for (Method method : Class.forName("workloads." + parts[0]).getMethods()) {
            if (method.getName().equals(parts[1])) return method;
        }
        throw new NoSuchMethodException(command);
    }
}
