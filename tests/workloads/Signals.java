package workloads;

import java.io.FileOutputStream;
import java.io.PrintStream;
import java.lang.reflect.Proxy;

/** Notes each SIGINT, SIGTERM and SIGHUP in the file that its argument names, and never ends by itself. */
public final class Signals {
    public static void main(String[] args) throws Exception {
        PrintStream log = new PrintStream(new FileOutputStream(args[0]), true);
        // By reflection, as --release hides sun.misc.
        Class<?> signal = Class.forName("sun.misc.Signal"), handler = Class.forName("sun.misc.SignalHandler");
        Object noting = Proxy.newProxyInstance(Signals.class.getClassLoader(), new Class<?>[] {handler},
                (proxy, method, signals) -> {
                    log.println(signals[0]);
                    return null;
                });
        for (String name : new String[] {"INT", "TERM", "HUP"}) {
            Object named = signal.getConstructor(String.class).newInstance(name);
            signal.getMethod("handle", signal, handler).invoke(null, named, noting);
        }
        log.println("ready");
        Thread.sleep(Long.MAX_VALUE);
    }
}
