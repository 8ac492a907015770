package perfwatch;

import java.net.URLEncoder;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import org.openjdk.jmh.runner.BenchmarkList;
import org.openjdk.jmh.runner.BenchmarkListEntry;
import org.openjdk.jmh.runner.CompilerHints;
import org.openjdk.jmh.runner.format.OutputFormat;
import org.openjdk.jmh.runner.format.OutputFormatFactory;
import org.openjdk.jmh.runner.options.VerboseMode;

/** Prints the benchmarks, with the flags that JMH would give the JVM of each. */
public final class Catalogue {
    private static final String HINTS = "-XX:CompileCommandFile=";

    /** Takes a folder for the compiler's hints, since JMH deletes its own file. */
    public static void main(String[] words) throws Exception {
        OutputFormat silent = OutputFormatFactory.createFormatInstance(System.out, VerboseMode.SILENT);
        List<String> none = Collections.emptyList();
        for (BenchmarkListEntry entry : BenchmarkList.defaultList().getAll(silent, none)) {
            print("benchmark", Arrays.asList(entry.getUsername(), entry.getMode().name()));
            List<String> flags = new ArrayList<>(entry.getJvmArgsPrepend().orElse(none));
            flags.addAll(entry.getJvmArgs().orElse(none));
            flags.addAll(entry.getJvmArgsAppend().orElse(none));
            CompilerHints.addCompilerHints(flags);
            for (int at = 0; at < flags.size(); at++) {
                if (flags.get(at).startsWith(HINTS)) {
                    byte[] hints = Files.readAllBytes(Paths.get(flags.get(at).substring(HINTS.length())));
                    flags.set(at, HINTS + Files.write(Paths.get(words[0], "hints" + Arrays.hashCode(hints)), hints));
                }
            }
            print("flags", flags);
            Map<String, String[]> params = entry.getParams().orElse(Collections.<String, String[]>emptyMap());
            for (String name : params.keySet()) {
                List<String> values = new ArrayList<>(Arrays.asList(params.get(name)));
                values.add(0, name);
                print("param", values);
            }
        }
    }

    private static void print(String kind, List<String> words) throws Exception {
        StringBuilder line = new StringBuilder("perfwatch-").append(kind);
        for (String word : words) {
            line.append(' ').append(URLEncoder.encode(word, "UTF-8"));
        }
        System.out.println(line);
    }
}
