package android.widget;

import android.content.Context;
import android.graphics.Bitmap;
import android.util.AttributeSet;
import android.view.View;

public class ImageView extends View {
    /** For the simulator. */
    public Bitmap bitmap;

    public ImageView(Context context, AttributeSet attributes, int styleAttribute, int style) {
        super(context, style);
    }

    public void setImageBitmap(Bitmap next) {
        changed();
        bitmap = next;
    }
}
