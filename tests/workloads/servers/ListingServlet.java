package workloads;

import jakarta.servlet.http.HttpServlet;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.io.PrintWriter;
import java.util.Random;

/** Renders about 30 kB of HTML: repeated markup around text that varies. */
final class ListingServlet extends HttpServlet {
    private static final long serialVersionUID = 1;
    private static final int ROWS = 200;
    private static final String[] WORDS = ("oak steel linen copper walnut glass wool slate chair table lamp shelf "
            + "mirror rug desk bench small tall folding round classic outdoor padded spare").split(" ");

    @Override
    protected void doGet(HttpServletRequest request, HttpServletResponse response) throws IOException {
        Random random = new Random(Integer.parseInt(request.getParameter("page")));
        response.setContentType("text/html");
        PrintWriter page = response.getWriter();
        page.write("<!DOCTYPE html><title>Catalog</title><table>\n");
        for (int i = 0; i < ROWS; i++) page.write(row(random));
        page.write("</table>\n");
    }

    private static String row(Random random) {
        StringBuilder name = new StringBuilder();
        for (int i = 0; i < 8; i++) name.append(WORDS[random.nextInt(WORDS.length)]).append(' ');
        return "<tr class=\"product\"><td><a href=\"/products/" + random.nextInt(1_000_000) + "\">" + name
                + "</a></td><td class=\"price\">" + random.nextInt(500) + ".99</td></tr>\n";
    }
}
