package app.umfeld;

import android.content.Context;
import android.graphics.Insets;
import android.os.Build;
import android.text.Editable;
import android.text.TextWatcher;
import android.view.View;
import android.view.WindowInsets;
import android.widget.Button;
import android.widget.EditText;
import android.widget.ImageView;
import android.widget.LinearLayout;
import android.widget.ScrollView;
import android.widget.TextView;
import org.json.JSONArray;
import org.json.JSONObject;

/**
 * Draws a screen of {@code android/src/app/screen/}. Each item names its style in {@code res/}. A view lives for as
 * long as its item's key does, and so do the scroll position, the focus and typed text.
 */
final class ScreenView implements View.OnApplyWindowInsetsListener {
    final ScrollView root;

    private final Context context;
    private final Bridge bridge;
    private final LinearLayout page;
    private JSONObject screen = new JSONObject();

    ScreenView(Context context, Bridge bridge) {
        this.context = context;
        this.bridge = bridge;
        page = new LinearLayout(context, null, 0, Words.id(context, "style", "page"));
        root = new ScrollView(context);
        root.addView(page);
        root.setOnApplyWindowInsetsListener(this);
    }

    void show(JSONObject next) {
        if (!next.optString("name").equals(screen.optString("name"))) {
            page.removeAllViews();
            root.scrollTo(0, 0);
        }
        screen = next;
        fill(page, next.optJSONArray("items"));
    }

    /** False if going back leaves the app. */
    boolean goBack() {
        if (screen.has("back")) {
            new Event("tap").with("action", screen.opt("back")).tell(bridge);
        }
        return screen.has("back");
    }

    private void fill(LinearLayout parent, JSONArray items) {
        for (int at = 0; at < items.length(); at++) {
            JSONObject item = items.optJSONObject(at);
            int found = at;
            while (found < parent.getChildCount() && !item.optString("key").equals(parent.getChildAt(found).getTag())) {
                found++;
            }
            if (found < parent.getChildCount()) {
                parent.removeViews(at, found - at);
            } else {
                View view = create(item);
                view.setTag(item.optString("key"));
                parent.addView(view, at);
            }
            update(parent.getChildAt(at), item);
        }
        parent.removeViews(items.length(), parent.getChildCount() - items.length());
    }

    private View create(JSONObject item) {
        String name = item.optString("style");
        int style = Words.id(context, "style", name);
        if (item.has("items")) {
            return new LinearLayout(context, null, 0, style);
        }
        if (item.has("action")) {
            return button(style, item.opt("action"), item.optBoolean("guarded"));
        }
        if (item.has("picture")) {
            ImageView view = new ImageView(context, null, 0, style);
            view.setContentDescription(Words.of(context, item.opt("text")));
            Picture.show(view, item.optJSONObject("picture"), bridge);
            return view;
        }
        return name.equals("field") ? field(style, item) : new TextView(context, null, 0, style);
    }

    private void update(View view, JSONObject item) {
        if (view instanceof LinearLayout) {
            fill((LinearLayout) view, item.optJSONArray("items"));
        } else if (view instanceof TextView && !(view instanceof EditText)) {
            String text = Words.of(context, item.opt("text"));
            // Setting the same text would end a selection, and make a screen reader start over.
            if (!text.contentEquals(((TextView) view).getText())) {
                ((TextView) view).setText(text);
            }
        }
    }

    private View button(int style, final Object action, boolean guarded) {
        Button button = new Button(context, null, 0, style);
        button.setFilterTouchesWhenObscured(guarded);
        button.setOnClickListener(new View.OnClickListener() {
            @Override
            public void onClick(View view) {
                new Event("tap").with("action", action).tell(bridge);
            }
        });
        return button;
    }

    private View field(int style, JSONObject item) {
        final String key = item.optString("key");
        EditText field = new EditText(context, null, 0, style);
        field.setHint(Words.of(context, item.opt("text")));
        field.setText(item.optString("value"));
        field.addTextChangedListener(new TextWatcher() {
            @Override
            public void beforeTextChanged(CharSequence text, int start, int count, int after) {}

            @Override
            public void onTextChanged(CharSequence text, int start, int before, int count) {}

            @Override
            public void afterTextChanged(Editable text) {
                new Event("typed").with("key", key).with("text", text.toString()).tell(bridge);
            }
        });
        return field;
    }

    /** The window reaches the display's edges, so the page keeps clear of bars, cut-outs and the keyboard. */
    @Override
    public WindowInsets onApplyWindowInsets(View view, WindowInsets insets) {
        if (Build.VERSION.SDK_INT >= 30) {
            Insets covered = insets.getInsets(
                    WindowInsets.Type.systemBars() | WindowInsets.Type.displayCutout() | WindowInsets.Type.ime());
            view.setPadding(covered.left, covered.top, covered.right, covered.bottom);
        } else {
            view.setPadding(insets.getSystemWindowInsetLeft(), insets.getSystemWindowInsetTop(),
                    insets.getSystemWindowInsetRight(), insets.getSystemWindowInsetBottom());
        }
        return insets;
    }
}
