package perfwatch;

import java.io.File;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.util.ArrayList;
import java.util.List;

/**
 * Takes the place of java.lang.System in the loops that JMH generated, which call nanoTime as they
 * start and stop. So the CPU clock leaves out the same fixtures as JMH's wall clock.
 */
public final class Clocks {
    private static final List<Path> COLLECTOR = threadsNamed("VM Thread");
    private static final List<Path> COMPILERS = threadsNamed(".*Compiler.*");

    // False if there are several threads, or fixtures around each call. Those read the clock too
    // often, so the main thread takes the second reading, once the iteration is over.
    private static boolean isExact = true;
    private static volatile int callsLeft;
    private static long worker;
    private static List<Path> workerStatistics;
    private static Reading first, second;

    public static long nanoTime() {
        return callsLeft > 0 ? read() : System.nanoTime();
    }

    private static synchronized long read() {
        callsLeft--;
        if (first == null) {
            worker = Thread.currentThread().getId();
            workerStatistics = ownStatistics();
            first = new Reading();
            first.cpu += workerCpu();
            return first.wall = System.nanoTime();
        }
        long now = System.nanoTime();
        isExact &= second == null && Thread.currentThread().getId() == worker;
        if (isExact) {
            second = readingAt(now);
        }
        return now;
    }

    public static synchronized void reset(boolean mayBeExact) {
        isExact &= mayBeExact;
        callsLeft = isExact ? 3 : 1;
        first = second = null;
    }

    /**
     * Of the last iteration, in seconds: its length, its CPU time, and how long it would have taken
     * had it never waited for a core or the compiler. The last is 1 if no fixture is in these.
     */
    public static synchronized double[] spent() {
        Reading last = isExact ? second : readingAt(System.nanoTime());
        long wall = last.wall - first.wall, cpu = last.cpu - first.cpu;
        long own = Math.max(cpu, wall - (last.heldUp - first.heldUp));
        return new double[] {wall / 1e9, cpu / 1e9, own / 1e9, isExact ? 1 : 0};
    }

    private static Reading readingAt(long wall) {
        long cpu = workerCpu();
        Reading reading = new Reading();
        reading.cpu += cpu;
        reading.wall = wall;
        return reading;
    }

    private static long workerCpu() {
        return ManagementFactory.getThreadMXBean().getThreadCpuTime(worker);
    }

    private static final class Reading {
        long wall, cpu, heldUp;

        Reading() {
            long[] collector = scheduled(COLLECTOR), compilers = scheduled(COMPILERS);
            cpu = collector[0];
            heldUp = scheduled(workerStatistics)[1] + collector[1] + compilers[0] + compilers[1];
        }
    }

    /** Nanoseconds on a core and in the queue for one. Only Linux tells. */
    private static long[] scheduled(List<Path> threads) {
        long[] sum = new long[2];
        for (Path thread : threads) {
            String[] fields = text(thread.resolve("schedstat")).split(" ");
            for (int at = 0; at < sum.length && fields.length > 1; at++) {
                sum[at] += Long.parseLong(fields[at]);
            }
        }
        return sum;
    }

    private static List<Path> ownStatistics() {
        List<Path> found = new ArrayList<>();
        try {
            found.add(Paths.get("/proc/thread-self").toRealPath());
        } catch (IOException notLinux) {
            // The wall clock is used.
        }
        return found;
    }

    private static List<Path> threadsNamed(String pattern) {
        List<Path> found = new ArrayList<>();
        File[] threads = new File("/proc/self/task").listFiles();
        for (File thread : threads == null ? new File[0] : threads) {
            if (text(thread.toPath().resolve("comm")).trim().matches(pattern)) {
                found.add(thread.toPath());
            }
        }
        return found;
    }

    private static String text(Path file) {
        try {
            return new String(Files.readAllBytes(file), "ISO-8859-1");
        } catch (IOException ended) {
            return "";
        }
    }
}
