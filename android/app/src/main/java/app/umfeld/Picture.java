package app.umfeld;

import android.graphics.Bitmap;
import android.graphics.BitmapFactory;
import android.os.Handler;
import android.os.HandlerThread;
import android.os.Looper;
import android.util.Base64;
import android.widget.ImageView;
import org.json.JSONObject;

/** Decodes others' images, off the main thread and within bounds: a small file can claim any size. */
final class Picture implements Runnable {
    private static final int LONGEST_SIDE = 1024;
    /** Some decoders hold all pixels, however few are kept. */
    private static final long MOST_PIXELS = 4096 * 4096;

    /** One at a time, for the same reason. */
    private static Handler decoder;

    private final ImageView view;
    private final JSONObject picture;
    private final Bridge bridge;

    private Picture(ImageView view, JSONObject picture, Bridge bridge) {
        this.view = view;
        this.picture = picture;
        this.bridge = bridge;
    }

    static void show(ImageView view, JSONObject picture, Bridge bridge) {
        if (decoder == null) {
            HandlerThread thread = new HandlerThread("umfeld-pictures");
            thread.start();
            decoder = new Handler(thread.getLooper());
        }
        decoder.post(new Picture(view, picture, bridge));
    }

    @Override
    public void run() {
        final Bitmap bitmap = decode(picture.optString("base64"));
        if (bitmap == null) {
            new Event("undecodable").with("picture", picture.optLong("id")).tell(bridge);
            return;
        }
        new Handler(Looper.getMainLooper()).post(new Runnable() {
            @Override
            public void run() {
                view.setImageBitmap(bitmap);
            }
        });
    }

    /** Null if it is damaged or too large. */
    private static Bitmap decode(String base64) {
        try {
            byte[] bytes = Base64.decode(base64, Base64.DEFAULT);
            BitmapFactory.Options options = new BitmapFactory.Options();
            options.inJustDecodeBounds = true;
            BitmapFactory.decodeByteArray(bytes, 0, bytes.length, options);
            if (options.outWidth <= 0 || (long) options.outWidth * options.outHeight > MOST_PIXELS) {
                return null;
            }
            options.inJustDecodeBounds = false;
            options.inSampleSize = 1;
            while (Math.max(options.outWidth, options.outHeight) / options.inSampleSize > LONGEST_SIDE) {
                options.inSampleSize *= 2;
            }
            return BitmapFactory.decodeByteArray(bytes, 0, bytes.length, options);
        } catch (IllegalArgumentException | OutOfMemoryError unfit) {
            return null;
        }
    }
}
