package android.content;

import android.net.Uri;
import android.os.Bundle;
import android.os.Parcelable;
import java.io.Serializable;
import java.util.Arrays;
import java.util.Objects;

public class Intent implements Parcelable, Serializable {
    public static final String ACTION_MAIN = "android.intent.action.MAIN";
    public static final String ACTION_VIEW = "android.intent.action.VIEW";
    public static final String ACTION_SEND = "android.intent.action.SEND";
    public static final String ACTION_CHOOSER = "android.intent.action.CHOOSER";
    public static final String ACTION_OPEN_DOCUMENT = "android.intent.action.OPEN_DOCUMENT";
    public static final String ACTION_BOOT_COMPLETED = "android.intent.action.BOOT_COMPLETED";
    public static final String ACTION_MY_PACKAGE_REPLACED = "android.intent.action.MY_PACKAGE_REPLACED";
    public static final String ACTION_SHUTDOWN = "android.intent.action.ACTION_SHUTDOWN";
    public static final String ACTION_AIRPLANE_MODE_CHANGED = "android.intent.action.AIRPLANE_MODE";
    public static final String ACTION_BATTERY_CHANGED = "android.intent.action.BATTERY_CHANGED";
    public static final String ACTION_POWER_CONNECTED = "android.intent.action.ACTION_POWER_CONNECTED";
    public static final String ACTION_POWER_DISCONNECTED = "android.intent.action.ACTION_POWER_DISCONNECTED";
    public static final String ACTION_SCREEN_ON = "android.intent.action.SCREEN_ON";
    public static final String ACTION_SCREEN_OFF = "android.intent.action.SCREEN_OFF";
    public static final String ACTION_TIME_CHANGED = "android.intent.action.TIME_SET";
    public static final String CATEGORY_BROWSABLE = "android.intent.category.BROWSABLE";
    public static final String CATEGORY_OPENABLE = "android.intent.category.OPENABLE";
    public static final String EXTRA_INTENT = "android.intent.extra.INTENT";
    public static final String EXTRA_STREAM = "android.intent.extra.STREAM";
    public static final int FLAG_GRANT_READ_URI_PERMISSION = 1;
    public static final int FLAG_ACTIVITY_LAUNCHED_FROM_HISTORY = 0x100000;
    public static final int FLAG_ACTIVITY_NEW_TASK = 0x10000000;
    public static final int FLAG_RECEIVER_FOREGROUND = 0x10000000;

    /** For the simulator: the class of an explicit intent. */
    public String target;
    public final Bundle extras = new Bundle();

    private String action;
    private Uri data;
    private String type;
    private int flags;

    public Intent() {}

    public Intent(String action) {
        this.action = action;
    }

    public Intent(String action, Uri data) {
        this.action = action;
        this.data = data;
    }

    public Intent(Context context, Class<?> component) {
        target = component.getName();
    }

    public Intent(Intent other) {
        this(other.action, other.data);
        target = other.target;
        type = other.type;
        flags = other.flags;
        extras.values.putAll(other.extras.values);
    }

    public static Intent createChooser(Intent wrapped, CharSequence title) {
        return new Intent(ACTION_CHOOSER).putExtra(EXTRA_INTENT, wrapped);
    }

    public boolean filterEquals(Intent other) {
        return Arrays.asList(action, data, type, target)
                .equals(Arrays.asList(other.action, other.data, other.type, other.target));
    }

    public String getAction() { return action; }
    public Uri getData() { return data; }
    public String getDataString() { return Objects.toString(data, null); }
    public String getType() { return type; }
    public int getFlags() { return flags; }

    public Intent setAction(String action) { this.action = action; return this; }
    public Intent setData(Uri data) { return setDataAndType(data, null); }
    public Intent setType(String type) { return setDataAndType(null, type); }
    public Intent setDataAndType(Uri data, String type) { this.data = data; this.type = type; return this; }
    public Intent setClassName(String packageName, String className) { target = className; return this; }
    public Intent addCategory(String category) { return this; }
    public Intent addFlags(int more) { flags |= more; return this; }

    public Intent putExtra(String key, boolean value) { return put(key, value); }
    public Intent putExtra(String key, short value) { return put(key, value); }
    public Intent putExtra(String key, int value) { return put(key, value); }
    public Intent putExtra(String key, String value) { return put(key, value); }
    public Intent putExtra(String key, Parcelable value) { return put(key, value); }

    public boolean hasExtra(String key) { return extras.containsKey(key); }
    public boolean getBooleanExtra(String key, boolean otherwise) { return extras.get(key, Boolean.class, otherwise); }
    public short getShortExtra(String key, short otherwise) { return extras.get(key, Short.class, otherwise); }
    public int getIntExtra(String key, int otherwise) { return extras.getInt(key, otherwise); }
    public String getStringExtra(String key) { return extras.get(key, String.class, null); }

    @SuppressWarnings("unchecked")
    public <T extends Parcelable> T getParcelableExtra(String key) {
        return (T) extras.get(key, Parcelable.class, null);
    }

    private Intent put(String key, Object value) {
        extras.values.put(key, value);
        return this;
    }
}
