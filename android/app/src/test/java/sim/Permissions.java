package sim;

import static sim.Phone.LOCK;
import static sim.Phone.phone;

import java.util.Map;

/** What the app may do, by its manifest, the owner's grants and the API level. Names have no prefix. */
public final class Permissions {
    public static final String FINE = "ACCESS_FINE_LOCATION";
    public static final String COARSE = "ACCESS_COARSE_LOCATION";
    public static final String BACKGROUND = "ACCESS_BACKGROUND_LOCATION";

    /** The run-time permissions, each with the API level that brought it. */
    private static final Map<String, Integer> RUN_TIME = Map.of(
            FINE, 1, COARSE, 1, "READ_PHONE_STATE", 1, BACKGROUND, 29, "ACTIVITY_RECOGNITION", 29,
            "BLUETOOTH_SCAN", 31, "BLUETOOTH_CONNECT", 31, "POST_NOTIFICATIONS", 33, "NEARBY_WIFI_DEVICES", 33,
            "BLUETOOTH_ADVERTISE", 31);

    private Permissions() {}

    public static String shorten(String permission) {
        return permission.replace("android.permission.", "");
    }

    /** Whether the owner can grant it here. A permission that this Android does not know is always denied. */
    static boolean isGrantable(String name) {
        return Manifest.PERMISSIONS.contains(name) && phone.sdk >= RUN_TIME.getOrDefault(name, Integer.MAX_VALUE);
    }

    public static boolean has(String name) {
        synchronized (LOCK) {
            return RUN_TIME.containsKey(name) ? phone.granted.contains(name) : Manifest.PERMISSIONS.contains(name);
        }
    }

    public static void enforce(String name) {
        if (!has(name)) throw new SecurityException("Need android.permission." + name);
    }

    /** The permission for scanning with Bluetooth. */
    public static void enforceBluetoothScan() {
        enforce(phone.sdk >= 31 ? "BLUETOOTH_SCAN" : "BLUETOOTH_ADMIN");
    }

    /** The permission for a device's name and class. */
    public static void enforceBluetoothConnect() {
        enforce(phone.sdk >= 31 ? "BLUETOOTH_CONNECT" : "BLUETOOTH");
    }

    /** Whether anything that tells the place reaches the app at this moment. If not, results are withheld silently. */
    public static boolean mayLocate() {
        boolean inUse = phone.sdk < 29 || has(BACKGROUND) || Activities.isVisible() || Services.mayLocate();
        return phone.radios.locationOn && inUse && (has(FINE) || phone.sdk < 29 && has(COARSE));
    }

    public static boolean inForeground() {
        return Activities.isVisible() || Services.inForeground();
    }

    /** Whether it may start a foreground service now. */
    static boolean mayStartForeground() {
        return phone.sdk < 31 || inForeground() || phone.exempt || Clock.now() < phone.mayStartUntil;
    }

    public static void allowForegroundStartFor(long millis) {
        phone.mayStartUntil = Math.max(phone.mayStartUntil, Clock.now() + millis);
    }
}
