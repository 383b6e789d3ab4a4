package workloads;

import java.lang.instrument.ClassDefinition;
import java.lang.instrument.Instrumentation;
import java.lang.management.ManagementFactory;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.concurrent.Executor;

/**
 * Creates {@link Stacks.Witness}es through code that is then thrown away. Each generation has its own line number,
 * and is likely to be loaded and compiled at the addresses of an earlier one.
 */
public final class Generations {
    /** Of execute(): ten bytes long, two entries, the first for bytecode 0. */
    private static final String LINE_TABLE_START = "\0\0\0\12" + "\0\2" + "\0\0";
    private static Instrumentation instrumentation;

    public static final class Template implements Executor {
        @Override
        public void execute(Runnable task) {
            task.run();
        }
    }

    public static void premain(String options, Instrumentation given) {
        instrumentation = given;
    }

    /** Returns how many classes were unloaded. */
    public static long unload(int generations, int objects) throws Exception {
        for (int generation = 0; generation < generations; generation++) {
            use((Executor) ClassFiles.instantiate(code("Plugin" + generation, generation)), generation, objects);
            Heap.collectFully();
        }
        return ManagementFactory.getClassLoadingMXBean().getUnloadedClassCount();
    }

    /** Needs this class as the JVM's agent. Returns how many redefinitions took place. */
    public static long redefine(int generations, int objects) throws Exception {
        Executor plugin = (Executor) ClassFiles.instantiate(code("Plugin", 0));
        for (int generation = 0; generation < generations; generation++) {
            use(plugin, generation, objects);
            instrumentation.redefineClasses(new ClassDefinition(plugin.getClass(), code("Plugin", generation + 1)));
            Heap.collectFully();
        }
        return generations;
    }

    private static byte[] code(String name, int generation) throws Exception {
        byte[] code = ClassFiles.renamed(Template.class, name, "Plugin.java");
        int line = new String(code, StandardCharsets.ISO_8859_1).indexOf(LINE_TABLE_START) + LINE_TABLE_START.length();
        ByteBuffer.wrap(code).putShort(line, (short) (100 + generation));
        return code;
    }

    /** Two generations in three go at once, racing the tracer. */
    private static void use(Executor plugin, int generation, int objects) throws InterruptedException {
        for (int i = 0; i < objects; i++) plugin.execute(Stacks::inner);
        if (generation % 3 == 0) Thread.sleep(50);
    }
}
