package app.umfeld.probes;

import android.bluetooth.BluetoothAdapter;
import android.bluetooth.BluetoothManager;
import android.bluetooth.le.BluetoothLeScanner;
import android.bluetooth.le.ScanCallback;
import android.bluetooth.le.ScanFilter;
import android.bluetooth.le.ScanRecord;
import android.bluetooth.le.ScanResult;
import android.bluetooth.le.ScanSettings;
import android.content.Context;
import android.os.ParcelUuid;
import java.util.ArrayList;
import java.util.List;
import org.json.JSONArray;
import org.json.JSONObject;

/** Says whether a BLE scan started, and then gives its advertisements in batches. */
final class BeaconScan extends Probe {
    private BluetoothLeScanner scanner;

    private final ScanCallback callback = new ScanCallback() {
        @Override
        public void onScanResult(int type, ScanResult result) {
            ScanRecord record = result.getScanRecord();
            queue(new Json()
                    .with("mac", result.getDevice().getAddress())
                    .with("rssi", result.getRssi())
                    .withHex("data", record == null ? null : record.getBytes()));
        }

        @Override
        public void onScanFailed(int code) {
            queue(new Json().with("failed", code));
        }
    };

    /** Null on a device without Bluetooth. */
    static BluetoothAdapter adapter(Context context) {
        BluetoothManager manager = context.getSystemService(BluetoothManager.class);
        return manager == null ? null : manager.getAdapter();
    }

    @Override
    void start(JSONObject with) {
        scanner = adapter(context).getBluetoothLeScanner();
        if (scanner != null) {
            ScanSettings settings = new ScanSettings.Builder().setScanMode(ScanSettings.SCAN_MODE_LOW_LATENCY).build();
            scanner.startScan(filters(with.optJSONArray("filters")), settings, callback);
        }
        send(scanner != null);
    }

    @Override
    void stop() {
        if (scanner != null) {
            scanner.stopScan(callback);
        }
    }

    private static List<ScanFilter> filters(JSONArray wanted) {
        List<ScanFilter> filters = new ArrayList<>();
        for (int at = 0; at < wanted.length(); at++) {
            JSONObject one = wanted.optJSONObject(at);
            ScanFilter.Builder filter = new ScanFilter.Builder();
            if (one.has("company")) {
                filter.setManufacturerData(one.optInt("company"), bytes(one.optJSONArray("starts_with")));
            } else if (one.has("service_data")) {
                filter.setServiceData(ParcelUuid.fromString(one.optString("service_data")), new byte[0]);
            } else {
                filter.setServiceUuid(ParcelUuid.fromString(one.optString("service")));
            }
            filters.add(filter.build());
        }
        return filters;
    }

    static byte[] bytes(JSONArray numbers) {
        byte[] bytes = new byte[numbers.length()];
        for (int at = 0; at < bytes.length; at++) {
            bytes[at] = (byte) numbers.optInt(at);
        }
        return bytes;
    }
}
