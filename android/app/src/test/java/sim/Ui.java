package sim;

import android.view.View;
import android.view.ViewGroup;
import android.widget.EditText;
import android.widget.ImageView;
import android.widget.TextView;
import java.util.List;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.json.JSONArray;
import org.json.JSONException;
import org.json.JSONObject;
import org.w3c.dom.Element;

/** The owner's eyes and finger on the app's activity. */
public final class Ui {
    private Ui() {}

    /** From top to bottom. An empty field shows its hint. */
    @Main.OnMainThread
    public static List<String> texts() {
        return within(root()).filter(TextView.class::isInstance).map(Ui::textOf).toList();
    }

    /** Taps the first button with this text. */
    @Main.OnMainThread
    public static void tap(String text) {
        View button = button(text);
        button.onClick.onClick(button);
    }

    /** The same, while another app draws over the button. */
    @Main.OnMainThread
    public static void tapObscured(String text) {
        if (!button(text).filtersObscured) tap(text);
    }

    @Main.OnMainThread
    public static void type(String text) {
        ((EditText) touchable("field", EditText.class::isInstance)).setText(text);
    }

    /** Into the field with this hint. */
    @Main.OnMainThread
    public static void type(String hint, String text) {
        Predicate<View> fits = view -> view instanceof EditText field && hint.contentEquals(field.getHint());
        ((EditText) touchable("field " + hint, fits)).setText(text);
    }

    /** The width and height of each picture, as it was decoded. */
    @Main.OnMainThread
    public static List<List<Integer>> pictures() {
        return within(root()).filter(ImageView.class::isInstance).map(view -> ((ImageView) view).bitmap)
                .map(bitmap -> List.of(bitmap.getWidth(), bitmap.getHeight())).toList();
    }

    /** Android's Back. */
    @Main.OnMainThread
    public static void back() {
        Activities.current().onBackPressed();
    }

    @Main.OnMainThread
    public static void scrollTo(int y) {
        root().scrollTo(0, y);
    }

    /** Every view. Its {@code id} stays for as long as it is the same object. */
    @Main.OnMainThread
    public static JSONObject tree() throws JSONException {
        return describe(root()).put("scroll", root().scrollY).put("padding", JSONObject.wrap(root().padding));
    }

    private static JSONObject describe(View view) throws JSONException {
        JSONObject json = new JSONObject().put("id", System.identityHashCode(view));
        Element style = Res.element("style", view.style);
        if (style != null) json.put("style", style.getAttribute("name"));
        if (style == null && view != root()) Rules.broken("a view has no style: " + view.getTag());
        if (view instanceof TextView) return json.put("text", textOf(view));
        var children = new JSONArray();
        for (View child : childrenOf(view).toList()) children.put(describe(child));
        return json.put("children", children);
    }

    private static View button(String text) {
        return touchable("button \"" + text + "\"", view -> view.onClick != null && textOf(view).equals(text));
    }

    private static View touchable(String what, Predicate<View> fits) {
        if (!Phone.read(Activities::isResumed)) throw new IllegalStateException("the app is not in front");
        return within(root()).filter(fits).findFirst()
                .orElseThrow(() -> new IllegalStateException("no " + what + " among " + texts()));
    }

    private static View root() {
        return Activities.current().getWindow().laidOut();
    }

    private static String textOf(View view) {
        TextView text = (TextView) view;
        return (text.getText().isEmpty() && text.getHint() != null ? text.getHint() : text.getText()).toString();
    }

    private static Stream<View> childrenOf(View view) {
        return view instanceof ViewGroup group
                ? IntStream.range(0, group.getChildCount()).mapToObj(group::getChildAt)
                : Stream.empty();
    }

    private static Stream<View> within(View view) {
        return Stream.concat(Stream.of(view), childrenOf(view).flatMap(Ui::within));
    }
}
