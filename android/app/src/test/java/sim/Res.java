package sim;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.w3c.dom.Element;

/** The app's real res folder, in the default language and theme. */
public final class Res {
    private static final int FIRST_ID = 0x7f010000;

    /** By {@code type/name}. A resource that is a file has its root element, or null if it is not XML. */
    private static final Map<String, Element> ALL = new TreeMap<>();
    private static final List<String> NAMES;

    static {
        try (Stream<Path> files = Files.walk(Path.of(System.getProperty("sim.res")))) {
            Comparator<Path> unqualifiedLast = Comparator.comparing(Path::getParent).reversed();
            files.filter(Files::isRegularFile).sorted(unqualifiedLast).forEach(Res::add);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        NAMES = List.copyOf(ALL.keySet());
    }

    private Res() {}

    private static void add(Path file) {
        String type = file.getParent().getFileName().toString().split("-")[0];
        Element root = file.toString().endsWith(".xml") ? Xml.read(file) : null;
        if (type.equals("values")) {
            Xml.within(root, "*").stream().filter(element -> element.getParentNode() == root)
                    .forEach(element -> ALL.put(element.getTagName() + "/" + element.getAttribute("name"), element));
        } else {
            ALL.put(type + "/" + file.getFileName().toString().split("\\.")[0], root);
        }
    }

    /** 0 if there is none. */
    public static int id(String typeAndName) {
        int index = NAMES.indexOf(typeAndName);
        return index < 0 ? 0 : FIRST_ID + index;
    }

    /** Null if there is no such resource of this type. */
    public static Element element(String type, int id) {
        String name = id >= FIRST_ID && id < FIRST_ID + NAMES.size() ? NAMES.get(id - FIRST_ID) : "";
        return name.startsWith(type + "/") ? ALL.get(name) : null;
    }

    /** What a style itself says of an attribute. */
    public static Optional<String> styled(int style, String attribute) {
        return Xml.within(element("style", style), "item").stream()
                .filter(item -> item.getAttribute("name").equals(attribute)).map(Element::getTextContent).findAny();
    }

    /** A string as aapt reads it: white space collapses, bare quotes vanish, and escapes are resolved. */
    public static String text(Element element) {
        String raw = element.getTextContent().strip().replaceAll("\\s+", " ");
        if (raw.startsWith("@string/")) return text(ALL.get(raw.substring(1)));
        return Pattern.compile("\\\\u(....)|\\\\(.)|\"").matcher(raw).replaceAll(match -> {
            if (match.group(1) != null) return Character.toString(Integer.parseInt(match.group(1), 16));
            String escaped = Objects.toString(match.group(2), "");
            return Matcher.quoteReplacement(escaped.equals("n") ? "\n" : escaped);
        });
    }
}
