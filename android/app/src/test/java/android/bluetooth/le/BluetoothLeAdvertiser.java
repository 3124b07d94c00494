package android.bluetooth.le;

import static sim.Phone.LOCK;
import static sim.Phone.phone;

import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import sim.AppProcess;
import sim.Faults;
import sim.Permissions;
import sim.Phone;

/** Legacy advertising, which ends with the radio and with the app's process. Answers come on the main thread. */
public final class BluetoothLeAdvertiser {
    private static final int MOST_BYTES = 31;
    /** The system adds these to what can be connected to. */
    private static final String FLAGS = "020102";

    private static final Map<AdvertiseCallback, String> ON_AIR = new LinkedHashMap<>();

    public void startAdvertising(AdvertiseSettings settings, AdvertiseData data, AdvertiseCallback callback) {
        enter();
        if (!Phone.read(() -> phone.radios.bluetoothOn)) throw new IllegalStateException("BT Adapter is not turned ON");
        String sent = (settings.connectable ? FLAGS : "") + data.hex;
        synchronized (LOCK) {
            if (sent.length() > 2 * MOST_BYTES) {
                AppProcess.post(() -> callback.onStartFailure(AdvertiseCallback.ADVERTISE_FAILED_DATA_TOO_LARGE));
            } else if (ON_AIR.putIfAbsent(callback, sent) != null) {
                AppProcess.post(() -> callback.onStartFailure(AdvertiseCallback.ADVERTISE_FAILED_ALREADY_STARTED));
            } else {
                AppProcess.post(() -> callback.onStartSuccess(settings));
            }
        }
    }

    public void stopAdvertising(AdvertiseCallback callback) {
        enter();
        Phone.change(() -> ON_AIR.remove(callback));
    }

    private static void enter() {
        Faults.enter("bluetooth");
        Permissions.enforce(phone.sdk >= 31 ? "BLUETOOTH_ADVERTISE" : "BLUETOOTH_ADMIN");
    }

    // For the simulator.

    public static List<String> onAir() {
        return List.copyOf(ON_AIR.values());
    }

    public static void dropAll() {
        ON_AIR.clear();
    }
}
