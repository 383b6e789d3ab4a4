package workloads;

import java.io.ByteArrayOutputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Paths;

/** Creates an object whose class, source file and thread have names that javac would never give. */
public final class HostileNames extends ClassLoader {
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
        byte[] code = Files.readAllBytes(Paths.get(Template.class.getResource("HostileNames$Template.class").toURI()));
        code = replaceConstant(code, "workloads/HostileNames$Template", CLASS);
        code = replaceConstant(code, "HostileNames.java", FILE);
        code = replaceConstant(code, "InnerClasses", "Ignored");
        Class<?> renamed = new HostileNames().defineClass(null, code, 0, code.length);
        Thread.currentThread().setName(THREAD);
        kept = renamed.getConstructor().newInstance();
        return Json.object("class", kept.getClass().getName(), "file", FILE, "thread", THREAD);
    }

    private static byte[] replaceConstant(byte[] code, String from, String to) throws IOException {
        String bytes = new String(code, StandardCharsets.ISO_8859_1);
        return bytes.replace(asConstant(from), asConstant(to)).getBytes(StandardCharsets.ISO_8859_1);
    }

    private static String asConstant(String text) throws IOException {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        new DataOutputStream(bytes).writeUTF(text);
        return bytes.toString("ISO-8859-1");
    }
}
