package workloads;

import jakarta.servlet.ServletContextEvent;
import jakarta.servlet.ServletContextListener;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;
import org.apache.catalina.Context;
import org.apache.catalina.core.StandardContext;
import org.apache.catalina.startup.Tomcat;

/** Deploys an application in Tomcat again and again. Each copy leaves a shutdown hook, if it is asked to. */
public final class Redeployer {
    public static final class Application implements ServletContextListener, Runnable {
        @Override
        public void run() { }

        @Override
        public void contextInitialized(ServletContextEvent event) {
            if (Boolean.getBoolean("hook")) Runtime.getRuntime().addShutdownHook(new Thread(this));
        }
    }

    public static void start(String leavesHook) throws Exception {
        System.setProperty("hook", leavesHook);
        Path folder = Paths.get("shop").toAbsolutePath();
        Path classes = Files.createDirectories(folder.resolve("WEB-INF/classes"));
        Files.write(classes.resolve("Shop.class"), ClassFiles.renamed(Application.class, "Shop", "Shop.java"));
        Tomcat tomcat = new Tomcat();
        tomcat.setBaseDir("tomcat");
        tomcat.start();
        Background.repeat(500, () -> redeploy(tomcat, folder));
    }

    private static void redeploy(Tomcat tomcat, Path folder) {
        if (tomcat.getHost().findChild("/shop") != null) tomcat.getHost().removeChild(tomcat.getHost().findChild("/shop"));
        Context context = new StandardContext();
        context.setPath("/shop");
        context.setDocBase(folder.toString());
        context.addLifecycleListener(new Tomcat.FixContextListener());
        context.addApplicationListener("Shop");
        tomcat.getHost().addChild(context);
    }
}
