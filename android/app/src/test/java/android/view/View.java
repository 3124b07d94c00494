package android.view;

import android.content.Context;
import android.os.Looper;
import sim.Rules;

public class View {
    public static final int SYSTEM_UI_FLAG_LAYOUT_STABLE = 0x100;
    public static final int SYSTEM_UI_FLAG_LAYOUT_HIDE_NAVIGATION = 0x200;
    public static final int SYSTEM_UI_FLAG_LAYOUT_FULLSCREEN = 0x400;

    public interface OnClickListener {
        void onClick(View view);
    }

    public interface OnApplyWindowInsetsListener {
        WindowInsets onApplyWindowInsets(View view, WindowInsets insets);
    }

    /** For the simulator. */
    public final int style;
    public OnClickListener onClick;
    public boolean filtersObscured;
    public int[] padding = new int[4];
    public int scrollY;
    public CharSequence description;

    OnApplyWindowInsetsListener onInsets;
    ViewGroup parent;
    private Object tag;
    private int systemUi;

    protected View(Context context, int style) {
        this.style = style;
    }

    protected static void changed() {
        if (Looper.myLooper() != Looper.getMainLooper()) Rules.broken("a view is changed off the main thread");
    }

    public Object getTag() { return tag; }
    public int getSystemUiVisibility() { return systemUi; }

    public void setContentDescription(CharSequence text) { description = text; }
    public void setTag(Object tag) { this.tag = tag; }
    public void setSystemUiVisibility(int flags) { systemUi = flags; }
    public void setOnClickListener(OnClickListener listener) { onClick = listener; }
    public void setOnApplyWindowInsetsListener(OnApplyWindowInsetsListener listener) { onInsets = listener; }
    public void setFilterTouchesWhenObscured(boolean filters) { filtersObscured = filters; }
    public void setPadding(int left, int top, int right, int bottom) { padding = new int[] {left, top, right, bottom}; }
    public void scrollTo(int x, int y) { scrollY = y; }
}
