package sim;

import static sim.Phone.phone;

import android.bluetooth.BluetoothAdapter;
import android.bluetooth.le.BluetoothLeAdvertiser;
import android.bluetooth.le.BluetoothLeScanner;
import android.hardware.SensorManager;
import android.location.LocationManager;
import android.net.ConnectivityManager;
import android.os.PowerManager;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;

/** What a test can look at. */
public final class Report {
    private Report() {}

    public static long wall() {
        return Clock.wall();
    }

    public static Map<String, Double> meters() {
        return new TreeMap<>(phone.meters);
    }

    public static Set<String> granted() {
        return new TreeSet<>(phone.granted);
    }

    /** In hex, as a scanner gets each. */
    public static List<String> advertised() {
        return BluetoothLeAdvertiser.onAir();
    }

    /** Everything of the app's that costs battery at this moment. */
    public static List<String> active() {
        List<String> all = new ArrayList<>(PowerManager.held());
        all.addAll(Services.list().keySet());
        all.addAll(SensorManager.active());
        if (!phone.alarms.isEmpty()) all.add("alarm");
        if (BluetoothLeScanner.isScanning()) all.add("ble");
        if (!advertised().isEmpty()) all.add("advertising");
        if (BluetoothAdapter.discovering()) all.add("discovery");
        if (LocationManager.isActive()) all.add("gps");
        if (ConnectivityManager.isWatched()) all.add("network callback");
        all.addAll(Broadcasts.listening());
        return all;
    }
}
