package android.util;

public final class Base64 {
    public static final int DEFAULT = 0;

    private Base64() {}

    /** Like the real one, it throws IllegalArgumentException for bad padding. */
    public static byte[] decode(String text, int flags) {
        return java.util.Base64.getMimeDecoder().decode(text);
    }
}
