package workloads;

import java.lang.management.ManagementFactory;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.Random;
import javax.management.JMException;
import javax.management.ObjectName;

/** Queries H2 as fast as it can on one thread, and counts what it gets done. */
public final class Work {
    private static final int ROWS = 50_000, ROWS_PER_QUERY = 20;
    private static volatile long steps;
    private static Connection kept;

    public static long steps() {
        return steps;
    }

    /** As jcmd would, without the start of another JVM. Commas part the arguments. */
    public static Object diagnose(String command, String arguments) throws JMException {
        return ManagementFactory.getPlatformMBeanServer().invoke(
                new ObjectName("com.sun.management:type=DiagnosticCommand"), command,
                new Object[] {arguments.split(",")}, new String[] {String[].class.getName()});
    }

    /** H2 must be on the class path. */
    public static void fillTable(int rows) throws SQLException {
        kept = DriverManager.getConnection("jdbc:h2:mem:shop");
        try (Statement setup = kept.createStatement()) {
            setup.execute("create table line (id int primary key, text varchar) as "
                    + "select x, repeat('line ' || x, 8) from system_range(1, " + rows + ")");
        }
    }

    /** H2 must be on the class path. */
    public static void query() throws SQLException {
        repeat(queries());
    }

    public static void queryEvery(int pauseMillis) throws SQLException {
        Runnable query = queries();
        Background.repeat(pauseMillis, () -> {
            query.run();
            steps++;
        });
    }

    private static Runnable queries() throws SQLException {
        Connection database = DriverManager.getConnection("jdbc:h2:mem:");
        try (Statement setup = database.createStatement()) {
            setup.execute("create table item (id int primary key, name varchar, stock int) as "
                    + "select x, 'item ' || x, 0 from system_range(1, " + ROWS + ")");
        }
        PreparedStatement update = database.prepareStatement("update item set stock = stock + 1 where id = ?");
        PreparedStatement select = database.prepareStatement(
                "select name from item where id >= ?1 and id < ?1 + " + ROWS_PER_QUERY + " order by stock");
        Random random = new Random(1);
        return () -> {
            try {
                update.setInt(1, random.nextInt(ROWS));
                update.executeUpdate();
                select.setInt(1, random.nextInt(ROWS));
                try (ResultSet rows = select.executeQuery()) {
                    while (rows.next()) Heap.sink = rows.getString(1);
                }
            } catch (SQLException failure) {
                throw new IllegalStateException(failure);
            }
        };
    }

    private static void repeat(Runnable step) {
        Thread thread = new Thread(() -> {
            for (; ; steps++) step.run();
        });
        thread.setDaemon(true);
        thread.start();
    }
}
