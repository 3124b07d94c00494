package app.umfeld.probes;

import android.bluetooth.le.AdvertiseCallback;
import android.bluetooth.le.AdvertiseData;
import android.bluetooth.le.AdvertiseSettings;
import android.bluetooth.le.BluetoothLeAdvertiser;
import android.os.ParcelUuid;
import org.json.JSONObject;

/** Advertises one service's data, without the phone's name. It answers 0, or the code of the failure. */
final class Advertising extends Probe {
    private BluetoothLeAdvertiser advertiser;

    private final AdvertiseCallback callback = new AdvertiseCallback() {
        @Override
        public void onStartSuccess(AdvertiseSettings settings) {
            send(0);
        }

        @Override
        public void onStartFailure(int code) {
            send(code);
        }
    };

    @Override
    void start(JSONObject with) {
        advertiser = BeaconScan.adapter(context).getBluetoothLeAdvertiser();
        if (advertiser == null) {
            send(AdvertiseCallback.ADVERTISE_FAILED_FEATURE_UNSUPPORTED);
            return;
        }
        ParcelUuid service = ParcelUuid.fromString(with.optString("service"));
        AdvertiseSettings settings = new AdvertiseSettings.Builder()
                .setAdvertiseMode(AdvertiseSettings.ADVERTISE_MODE_BALANCED)
                .setTxPowerLevel(AdvertiseSettings.ADVERTISE_TX_POWER_MEDIUM)
                .setConnectable(false)
                .build();
        AdvertiseData data = new AdvertiseData.Builder()
                .addServiceUuid(service)
                .addServiceData(service, BeaconScan.bytes(with.optJSONArray("data")))
                .build();
        advertiser.startAdvertising(settings, data, callback);
    }

    @Override
    void stop() {
        if (advertiser != null) {
            advertiser.stopAdvertising(callback);
        }
    }
}
