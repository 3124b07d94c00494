package android.graphics;

import android.os.Looper;
import java.nio.ByteBuffer;
import sim.Rules;

/** Knows PNG alone, and believes its header. */
public final class BitmapFactory {
    private static final long PNG = 0x89504e470d0a1a0aL;
    /** Drawing a larger bitmap crashes the app. */
    private static final long MOST_BYTES = 100 << 20;

    public static class Options {
        public boolean inJustDecodeBounds;
        public int inSampleSize;
        public int outWidth;
        public int outHeight;
    }

    private BitmapFactory() {}

    public static Bitmap decodeByteArray(byte[] bytes, int offset, int length, Options options) {
        ByteBuffer file = ByteBuffer.wrap(bytes, offset, length).slice();
        boolean isPng = length >= 24 && file.getLong(0) == PNG;
        int step = Integer.highestOneBit(Math.max(1, options.inSampleSize));
        options.outWidth = isPng ? Math.max(1, file.getInt(16) / step) : -1;
        options.outHeight = isPng ? Math.max(1, file.getInt(20) / step) : -1;
        if (!isPng || options.inJustDecodeBounds) return null;
        if (Looper.myLooper() == Looper.getMainLooper()) Rules.broken("an image is decoded on the main thread");
        if (4L * options.outWidth * options.outHeight > MOST_BYTES) Rules.broken("a bitmap is too large to draw");
        return new Bitmap(options.outWidth, options.outHeight);
    }
}
