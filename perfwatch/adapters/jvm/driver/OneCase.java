package org.openjdk.jmh.runner;

import java.io.PrintStream;
import java.io.RandomAccessFile;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.net.URLDecoder;
import java.nio.channels.FileChannel;
import java.nio.channels.FileLock;
import java.util.Arrays;
import java.util.concurrent.TimeUnit;
import java.util.regex.Pattern;
import org.openjdk.jmh.annotations.Mode;
import org.openjdk.jmh.infra.BenchmarkParams;
import org.openjdk.jmh.infra.IterationParams;
import org.openjdk.jmh.results.IterationResult;
import org.openjdk.jmh.runner.options.ChainedOptionsBuilder;
import org.openjdk.jmh.runner.options.Options;
import org.openjdk.jmh.runner.options.OptionsBuilder;
import org.openjdk.jmh.runner.options.TimeValue;
import org.openjdk.jmh.runner.options.VerboseMode;
import perfwatch.Clocks;

/** JMH's runner for one case in this process, with fewer and shorter iterations. */
public final class OneCase extends Runner {
    // The compiler revises JMH's loop each time that it first leaves it, so those come early.
    private static final double FIRST_ITERATION_S = 0.01;
    private static final int FEWEST_WARM_UPS = 3;

    private static final StringBuilder REPORT = new StringBuilder("\n");
    private static double warmUpS, measureS;
    private static FileChannel meeting;
    private static FileLock warmingUp;

    private BenchmarkParams benchmark;
    private BenchmarkHandler handler;
    private int iterations;

    private OneCase(Options options) {
        super(options);
    }

    /** Takes a file, the side, two lengths, the mode, the benchmark, and parameters with values. */
    public static void main(String[] words) throws Exception {
        PrintStream out = System.out;
        meeting = new RandomAccessFile(words[0], "rw").getChannel();
        warmingUp = meeting.lock(Integer.parseInt(words[1]), 1, false);
        warmUpS = Double.parseDouble(words[2]);
        measureS = Double.parseDouble(words[3]);
        ChainedOptionsBuilder options = new OptionsBuilder()
                .mode(Mode.valueOf(words[4]))
                .include("^" + Pattern.quote(decoded(words[5])) + "$")
                .forks(0)
                .timeUnit(TimeUnit.SECONDS)
                .shouldFailOnError(true)
                .verbosity(VerboseMode.SILENT);
        for (int at = 6; at < words.length; at += 2) {
            options.param(decoded(words[at]), decoded(words[at + 1]));
        }
        try {
            new OneCase(options.build()).run();
        } catch (Throwable failure) {
            REPORT.append("perfwatch-threw ").append(shown(failure)).append('\n');
        }
        out.print(REPORT);
        out.flush();
        // The benchmark may have left threads running.
        System.exit(0);
    }

    @Override
    protected void runBenchmark(BenchmarkParams benchmark, BenchmarkHandler handler, IterationResultAcceptor unused) {
        this.benchmark = benchmark;
        this.handler = handler;
        try {
            warmUp(benchmark.getWarmup());
            // On a shared core, both sides must be timed at once to meet the same noise.
            warmingUp.release();
            meeting.lock(1 - warmingUp.position(), 1, false).release();
            measure(benchmark.getMeasurement());
        } catch (Exception failure) {
            throw new BenchmarkException(failure);
        }
    }

    private void warmUp(IterationParams declared) throws Exception {
        double left = isSingleShot() ? 0 : Math.min(warmUpS, declared.getCount() * seconds(declared));
        int fewest = isSingleShot() ? declared.getCount() : Math.min(FEWEST_WARM_UPS, declared.getCount());
        for (double length = FIRST_ITERATION_S; left > 0 || iterations < fewest; length *= 2) {
            left -= iterate(declared, Math.min(length, measureS / 2), false);
        }
    }

    private void measure(IterationParams declared) throws Exception {
        double enough = isSingleShot() ? declared.getCount() : Math.ceil(measureS / seconds(declared));
        for (int left = (int) Math.min(enough, declared.getCount()); left > 0; left--) {
            iterate(declared, measureS, left == 1);
        }
    }

    /** Returns the time that the benchmark got. */
    private double iterate(IterationParams declared, double mostS, boolean isLast) throws Exception {
        TimeValue length = TimeValue.microseconds((long) (1e6 * Math.min(mostS, seconds(declared))));
        // In the other modes, a batch only scales the score.
        int batch = isSingleShot() ? declared.getBatchSize() : 1;
        IterationParams params = new IterationParams(declared.getType(), declared.getCount(), length, batch);
        Clocks.reset(!isSingleShot());
        double score = runIteration(params, iterations++ == 0, isLast).getPrimaryResult().getScore();
        double[] spent = Clocks.spent();
        REPORT.append("perfwatch-").append(declared.getType().name()).append(' ').append(score);
        for (double each : spent) {
            REPORT.append(' ').append(each);
        }
        REPORT.append('\n');
        return spent[2];
    }

    /** Older releases are not told which iteration is the first. */
    private IterationResult runIteration(IterationParams params, boolean isFirst, boolean isLast) throws Exception {
        for (Method method : BenchmarkHandler.class.getMethods()) {
            if (method.getName().equals("runIteration")) {
                return (IterationResult) (method.getParameterCount() == 3
                        ? method.invoke(handler, benchmark, params, isLast)
                        : method.invoke(handler, benchmark, params, isFirst, isLast));
            }
        }
        throw new NoSuchMethodException("runIteration, in this release of JMH");
    }

    private boolean isSingleShot() {
        return benchmark.getMode() == Mode.SingleShotTime;
    }

    private static double seconds(IterationParams params) {
        return params.getTime().convertTo(TimeUnit.NANOSECONDS) / 1e9;
    }

    private static String decoded(String word) throws Exception {
        return URLDecoder.decode(word, "UTF-8");
    }

    /** Prints the top of the benchmark's own exception, which JMH has wrapped, and returns it. */
    private static Throwable shown(Throwable failure) {
        boolean wraps = failure instanceof RunnerException || failure instanceof BenchmarkException
                || failure instanceof InvocationTargetException || failure instanceof ExceptionInInitializerError;
        Throwable[] suppressed = failure.getSuppressed();
        Throwable inner = suppressed.length > 0 ? suppressed[0] : failure.getCause();
        if (wraps && inner != null) {
            return shown(inner);
        }
        StackTraceElement[] frames = failure.getStackTrace();
        failure.setStackTrace(Arrays.copyOf(frames, Math.min(frames.length, 8)));
        failure.printStackTrace();
        return failure;
    }
}
