package workloads;

import java.io.File;
import java.io.FileOutputStream;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.ArrayList;
import java.util.List;
import java.util.zip.ZipEntry;
import java.util.zip.ZipFile;
import java.util.zip.ZipOutputStream;

/** Opens ZipFiles and sockets, which are finalizable on JDK 8, on several paths. One path never closes them. */
public final class ReportService {
    private static final List<Object> openExports = new ArrayList<>();
    private static File templates;
    private static ServerSocket store;

    public static void start(String archivePath) throws IOException {
        templates = new File(archivePath);
        try (ZipOutputStream archive = new ZipOutputStream(new FileOutputStream(templates))) {
            archive.putNextEntry(new ZipEntry("invoice.html"));
        }
        store = new ServerSocket(0, 50, InetAddress.getLoopbackAddress());
    }

    /** The paths that behave are the busier ones. */
    public static void serve(int requests) throws IOException {
        for (int request = 0; request < requests; request++) {
            for (int i = 0; i < 3; i++) {
                preview();
                listTemplates();
                checkHealth();
            }
            export();
        }
    }

    private static void preview() throws IOException {
        try (ZipFile archive = openTemplates(); Socket socket = connectToStore()) {
            Heap.sink = archive.getName() + socket.getPort();
        }
    }

    private static void listTemplates() throws IOException {
        try (ZipFile archive = openTemplates()) {
            Heap.sink = archive.getEntry("invoice.html");
        }
    }

    private static void checkHealth() throws IOException {
        connectToStore().close();
    }

    private static void export() throws IOException {
        openExports.add(openTemplates());
        openExports.add(connectToStore());
    }

    private static ZipFile openTemplates() throws IOException {
        return new ZipFile(templates);
    }

    private static Socket connectToStore() throws IOException {
        Socket socket = new Socket(store.getInetAddress(), store.getLocalPort());
        store.accept().close();
        return socket;
    }
}
