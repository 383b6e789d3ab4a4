package workloads;

import java.io.ByteArrayOutputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.net.URISyntaxException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Paths;

/** Makes new classes out of nested template classes. */
final class ClassFiles extends ClassLoader {
    /** The template's class file, as that of a top-level class with this name and source file. */
    static byte[] renamed(Class<?> template, String name, String file) throws IOException, URISyntaxException {
        String path = template.getName().replace('.', '/');
        byte[] code = Files.readAllBytes(Paths.get(template.getResource("/" + path + ".class").toURI()));
        code = replaceConstant(code, path, name);
        code = replaceConstant(code, template.getEnclosingClass().getSimpleName() + ".java", file);
        return replaceConstant(code, "InnerClasses", "Ignored");
    }

    /** An instance of the class, which gets a loader of its own. */
    static Object instantiate(byte[] code) throws ReflectiveOperationException {
        return new ClassFiles().defineClass(null, code, 0, code.length).getConstructor().newInstance();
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
