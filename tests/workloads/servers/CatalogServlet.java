package workloads;

import jakarta.servlet.http.HttpServlet;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicReferenceArray;

/** Renders a page of text and keeps it in a bounded cache. The leaking one also keeps a record of each request. */
final class CatalogServlet extends HttpServlet {
    private static final long serialVersionUID = 1;
    private static final AtomicReferenceArray<String> recentPages = new AtomicReferenceArray<>(2000);
    private static final Queue<byte[]> auditTrail = new ConcurrentLinkedQueue<>();
    private final boolean leaks;

    CatalogServlet(boolean leaks) {
        this.leaks = leaks;
    }

    @Override
    protected void doGet(HttpServletRequest request, HttpServletResponse response) throws IOException {
        int number = Integer.parseInt(request.getParameter("page"));
        String page = render(number);
        recentPages.set(number % recentPages.length(), page);
        if (leaks) audit(number);
        response.setContentType("text/plain");
        response.getWriter().write(page);
    }

    private static String render(int number) {
        StringBuilder page = new StringBuilder();
        for (int item = 0; item < 200; item++) page.append("Item ").append(item).append(" of page " + number + "\n");
        return page.toString();
    }

    private static void audit(int number) {
        auditTrail.add(new byte[1000 + number % 1000]);
    }
}
