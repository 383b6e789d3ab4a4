package workloads;

import org.apache.catalina.Context;
import org.apache.catalina.LifecycleException;
import org.apache.catalina.connector.Connector;
import org.apache.catalina.startup.Tomcat;

/** Tomcat, on a free loopback port, with its files in the working directory. */
public final class WebServer {
    private static final Connector connector = new Connector();

    /** Sets an attribute of the connector, such as `compression`, before the start. */
    public static void configure(String attribute, String value) {
        if (!connector.setProperty(attribute, value)) throw new IllegalArgumentException(attribute);
    }

    /** Returns the port. */
    public static int start() throws LifecycleException {
        configure("address", "127.0.0.1");
        connector.setPort(0);
        Tomcat tomcat = new Tomcat();
        tomcat.setBaseDir("tomcat");
        tomcat.setConnector(connector);
        Context context = tomcat.addContext("", null);
        Tomcat.addServlet(context, "healthy", new CatalogServlet(false)).addMapping("/healthy");
        Tomcat.addServlet(context, "leaking", new CatalogServlet(true)).addMapping("/leaking");
        Tomcat.addServlet(context, "orders", new OrderServlet()).addMapping("/orders");
        Tomcat.addServlet(context, "listing", new ListingServlet()).addMapping("/listing");
        tomcat.start();
        return connector.getLocalPort();
    }
}
