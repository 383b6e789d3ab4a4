package workloads;

/** Creates an object whose class, source file and thread have names that javac would never give. */
public final class HostileNames {
    private static final String HOSTILE = "\033c\007\u009b\r\nTracing \"\\%s%n\u00e9\ud835\udcb3";
    private static final String CLASS = "Class" + HOSTILE, FILE = "\033[2JFile" + HOSTILE, THREAD = "\033[2JThread" + HOSTILE;
    private static Object kept;

    public static final class Template {
        @Override
        protected void finalize() {
            System.out.flush();
        }
    }

    public static Object create() throws Exception {
        Thread.currentThread().setName(THREAD);
        kept = ClassFiles.instantiate(ClassFiles.renamed(Template.class, CLASS, FILE));
        return Json.object("class", kept.getClass().getName(), "file", FILE, "thread", THREAD);
    }
}
