package workloads;

import java.util.ArrayList;
import java.util.List;

/** Objects that are hard to show: names that a browser or spreadsheet would act on, and very many stacks. */
public final class Exhibits {
    private static final String MARKUP = "=cmd|<script>document['title']='run'\"\033c\n\u0416\u4e2d";
    private static final String CLASS = MARKUP.replace('[', '('); // the JVM allows no [ ; or . in a class name
    private static final String OTHER = MARKUP + ";</script><img src=x onerror=alert(1)>";
    private static final List<Object> kept = new ArrayList<>();

    public static final class Item {
        @Override
        protected void finalize() {
            System.out.flush();
        }
    }

    public static Object createWithMarkup() throws Exception {
        Thread.currentThread().setName(OTHER);
        kept.add(ClassFiles.instantiate(ClassFiles.renamed(Item.class, CLASS, OTHER)));
        return Json.object("class", CLASS, "thread", OTHER);
    }

    /** Each Item has a stack of its own, which spells its number in binary. */
    public static void createOnManyStacks(int count) throws InterruptedException {
        for (int number = 0; number < count; number++) {
            spell(number, 14);
            if (number % 100 == 0) Thread.sleep(5); // time to name the new stacks
        }
    }

    private static void spell(int number, int digits) {
        if (digits == 0) kept.add(new Item());
        else if (number % 2 == 0) zero(number / 2, digits - 1);
        else one(number / 2, digits - 1);
    }

    private static void zero(int number, int digits) {
        spell(number, digits);
    }

    private static void one(int number, int digits) {
        spell(number, digits);
    }
}
