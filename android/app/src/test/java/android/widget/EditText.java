package android.widget;

import android.content.Context;
import android.util.AttributeSet;
import sim.Res;

public class EditText extends TextView {
    public EditText(Context context, AttributeSet attributes, int styleAttribute, int style) {
        super(context, attributes, styleAttribute, style);
    }

    /** It drops what is beyond its style's maxLength, without a word. */
    @Override
    public void setText(CharSequence next) {
        int longest = Res.styled(style, "android:maxLength").map(Integer::parseInt).orElse(Integer.MAX_VALUE);
        super.setText(next.subSequence(0, Math.min(next.length(), longest)));
    }
}
