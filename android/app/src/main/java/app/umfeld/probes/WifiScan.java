package app.umfeld.probes;

import android.content.Intent;
import android.net.wifi.ScanResult;
import android.net.wifi.WifiManager;
import android.os.Build;
import org.json.JSONArray;
import org.json.JSONObject;

/** Says whether a scan started, or else gives the last one's results. If it listens, it then gives each scan's. */
final class WifiScan extends Probe {
    private final boolean starts;
    private final boolean listens;

    WifiScan(boolean starts, boolean listens) {
        this.starts = starts;
        this.listens = listens;
    }

    @Override
    void start(JSONObject with) {
        if (listens) {
            listenFor(WifiManager.SCAN_RESULTS_AVAILABLE_ACTION);
        }
        if (starts) {
            send(context.getSystemService(WifiManager.class).startScan());
        } else {
            sendResults(false);
        }
    }

    @Override
    void onBroadcast(Intent intent) {
        sendResults(intent.getBooleanExtra(WifiManager.EXTRA_RESULTS_UPDATED, false));
    }

    private void sendResults(boolean updated) {
        JSONArray results = new JSONArray();
        for (ScanResult result : context.getSystemService(WifiManager.class).getScanResults()) {
            Json heard = new Json()
                    .with("bssid", result.BSSID)
                    .with("ssid", result.SSID)
                    .with("level", result.level)
                    .with("frequency", result.frequency)
                    .with("capabilities", result.capabilities)
                    .with("seen_us", result.timestamp);
            if (Build.VERSION.SDK_INT >= 33) {
                heard.withHex("ssid_hex", (byte[]) newer(newer(result, "getWifiSsid"), "getBytes"));
            }
            results.put(heard);
        }
        send(new Json().with("updated", updated).with("results", results));
    }
}
