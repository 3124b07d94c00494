package sim.checks;

import static sim.Clock.MINUTE;
import static sim.Clock.SECOND;
import static sim.Phone.phone;
import static sim.Timeline.pass;
import static sim.checks.Check.act;
import static sim.checks.Check.throwing;
import static sim.checks.Check.violated;
import static sim.checks.Offender.APP;

import android.bluetooth.BluetoothManager;
import android.bluetooth.le.AdvertiseCallback;
import android.bluetooth.le.AdvertiseData;
import android.bluetooth.le.AdvertiseSettings;
import android.bluetooth.le.BluetoothLeAdvertiser;
import android.bluetooth.le.BluetoothLeScanner;
import android.bluetooth.le.ScanCallback;
import android.bluetooth.le.ScanFilter;
import android.bluetooth.le.ScanResult;
import android.bluetooth.le.ScanSettings;
import android.content.pm.ServiceInfo;
import android.hardware.Sensor;
import android.hardware.SensorEvent;
import android.hardware.SensorEventListener;
import android.hardware.SensorManager;
import android.location.Location;
import android.location.LocationListener;
import android.location.LocationManager;
import android.net.wifi.WifiManager;
import android.os.Bundle;
import android.os.Looper;
import android.os.ParcelUuid;
import android.telephony.TelephonyManager;
import java.util.HexFormat;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import sim.AppProcess;
import sim.Doze;
import sim.Faults;
import sim.Owner;
import sim.Permissions;
import sim.Surroundings;
import sim.checks.Check.On;

final class RadioChecks {
    private static final WifiManager WIFI = APP.getSystemService(WifiManager.class);
    private static final SensorManager SENSORS = APP.getSystemService(SensorManager.class);
    private static final BluetoothLeScanner BLE =
            APP.getSystemService(BluetoothManager.class).getAdapter().getBluetoothLeScanner();
    private static final ScanSettings EAGER =
            new ScanSettings.Builder().setScanMode(ScanSettings.SCAN_MODE_LOW_LATENCY).build();

    static {
        phone.around.accessPoints = List.of(new Surroundings.AccessPoint("02:00:00:00:00:01", "a", -50, 2412, "", 0));
        phone.around.beacons = List.of(
                new Surroundings.Beacon("02:00:00:00:00:02", -60, HexFormat.of().parseHex("05ff4c000215"), 100));
        phone.around.place = new Surroundings.Place(48, 11, 500, 0, 0);
        phone.around.quantities.put(Sensor.TYPE_ACCELEROMETER, new float[3]);
        phone.around.quantities.put(Sensor.TYPE_STEP_COUNTER, new float[1]);
    }

    /** Counts whatever it is told. */
    private static final class Ear extends ScanCallback implements LocationListener, SensorEventListener {
        private final AtomicInteger count = new AtomicInteger();

        @Override public void onScanResult(int type, ScanResult result) { count.incrementAndGet(); }
        @Override public void onLocationChanged(Location location) { count.incrementAndGet(); }
        @Override public void onSensorChanged(SensorEvent event) { count.incrementAndGet(); }
        @Override public void onAccuracyChanged(Sensor sensor, int accuracy) {}
        @Override public void onStatusChanged(String provider, int status, Bundle extras) {}
        @Override public void onProviderEnabled(String provider) {}
        @Override public void onProviderDisabled(String provider) {}

        int heardIn(long millis) {
            count.set(0);
            pass(millis);
            return count.get();
        }
    }

    private static boolean scansWifi() {
        boolean started = WIFI.startScan();
        pass(10 * SECOND);
        return started;
    }

    private static int heardWith(ScanFilter.Builder filter) {
        Ear ear = new Ear();
        BLE.startScan(filter == null ? null : List.of(filter.build()), EAGER, ear);
        int heard = ear.heardIn(10 * SECOND);
        BLE.stopScan(ear);
        return heard;
    }

    private static ScanFilter.Builder apple(int first) {
        return new ScanFilter.Builder().setManufacturerData(0x4c, new byte[] {(byte) first});
    }

    @On(30) static void wifiScansFourTimesInTwoMinutesAndKeepsOldResults() {
        Offender.collect();
        for (int scan = 0; scan < 4; scan++) assert scansWifi();
        long seen = WIFI.getScanResults().get(0).timestamp;
        assert !scansWifi() && WIFI.getScanResults().get(0).timestamp == seen;
        pass(71 * SECOND);
        assert scansWifi() && WIFI.getScanResults().get(0).timestamp > seen;
    }

    @On(30) static void wifiScansOnceInHalfAnHourWithoutAService() {
        act(() -> List.of(Permissions.FINE, Permissions.BACKGROUND).forEach(Owner::grant));
        assert scansWifi();
        pass(29 * MINUTE);
        assert !scansWifi();
        pass(MINUTE);
        assert scansWifi();
    }

    @On(34) static void wifiDoesNotScanInDozeOrWithoutLocation() {
        Offender.collect();
        act(() -> Owner.exempt(true));
        act(Doze::begin);
        assert !scansWifi();
        act(Doze::end);
        assert scansWifi() && WIFI.getScanResults().size() == 1;
        act(() -> Owner.location(false));
        assert !scansWifi() && WIFI.getScanResults().isEmpty();
    }

    private static boolean advertises(int bytes, boolean connectable) {
        ParcelUuid service = ParcelUuid.fromString("0000feaa-0000-1000-8000-00805f9b34fb");
        int before = BluetoothLeAdvertiser.onAir().size();
        APP.getSystemService(BluetoothManager.class).getAdapter().getBluetoothLeAdvertiser().startAdvertising(
                new AdvertiseSettings.Builder().setConnectable(connectable).build(),
                new AdvertiseData.Builder().addServiceData(service, new byte[bytes]).build(),
                new AdvertiseCallback() {});
        return BluetoothLeAdvertiser.onAir().size() > before;
    }

    @On(34) static void advertisingNeedsItsPermissionAndThirtyOneBytesAndEndsWithTheRadio() {
        throwing(SecurityException.class, () -> advertises(1, false));
        act(() -> Owner.grant("BLUETOOTH_ADVERTISE"));
        assert advertises(27, false) && !advertises(28, false) && advertises(24, true) && !advertises(25, true);
        act(() -> Owner.bluetooth(false));
        assert BluetoothLeAdvertiser.onAir().isEmpty();
    }

    @On(34) static void bleStartsFiveTimesInThirtySeconds() {
        Offender.collect();
        for (int start = 0; start < 5; start++) BLE.startScan(null, EAGER, new Ear());
        assert phone.violations.isEmpty();
        assert heardWith(null) == 0;
        violated("too frequently");
    }

    @On(34) static void bleNeedsAMatchingFilterWithTheScreenOff() {
        Offender.collect();
        assert heardWith(null) > 90;
        act(() -> Owner.screen(false));
        assert heardWith(null) == 0 && heardWith(new ScanFilter.Builder()) == 0;
        assert heardWith(apple(2)) > 90 && heardWith(apple(3)) == 0;
        assert heardWith(new ScanFilter.Builder().setManufacturerData(0x4c, new byte[] {3}, new byte[] {2})) > 90;
        assert heardWith(new ScanFilter.Builder().setManufacturerData(0x4d, new byte[0])) == 0;
        act(() -> Owner.location(false));
        assert heardWith(apple(2)) == 0;
    }

    @On(34) static void bleIsDowngradedAfterTenMinutes() {
        Offender.collect();
        Ear ear = new Ear();
        BLE.startScan(List.of(apple(2).build()), EAGER, ear);
        assert ear.heardIn(10 * MINUTE + SECOND) > 5000 && ear.heardIn(MINUTE) < 120;
        violated("downgraded");
    }

    @On(31) static void radiosNeedTheirPermissions() {
        var locations = APP.getSystemService(LocationManager.class);
        throwing(SecurityException.class, () -> BLE.startScan(null, EAGER, new Ear()));
        throwing(SecurityException.class, APP.getSystemService(BluetoothManager.class).getAdapter()::startDiscovery);
        throwing(SecurityException.class, APP.getSystemService(TelephonyManager.class)::getAllCellInfo);
        throwing(SecurityException.class,
                () -> locations.requestLocationUpdates("gps", 0, 0, new Ear(), Looper.getMainLooper()));
        assert !SENSORS.registerListener(new Ear(), SENSORS.getSensorList(Sensor.TYPE_STEP_COUNTER).get(0), 3, 0, null);
    }

    @On(30) static void bleNeedsBluetoothAdminBeforeApi31() {
        Offender.collect();
        throwing(SecurityException.class, () -> BLE.startScan(null, EAGER, new Ear()));
    }

    @On(30) static void aServiceFromTheBackgroundGetsNoLocation() {
        Ear ear = new Ear();
        act(() -> Owner.grant(Permissions.FINE));
        Offender.Worker.start();
        Offender.Worker.goForeground(ServiceInfo.FOREGROUND_SERVICE_TYPE_LOCATION);
        APP.getSystemService(LocationManager.class).requestLocationUpdates("gps", 0, 0, ear, Looper.getMainLooper());
        assert ear.heardIn(MINUTE) == 0;
        act(() -> Owner.grant(Permissions.BACKGROUND));
        assert ear.heardIn(MINUTE) > 50;
    }

    @On(34) static void samplesOnlyFillTheFifoInSuspend() {
        Offender.collect();
        Ear ear = new Ear();
        SENSORS.registerListener(ear, SENSORS.getSensorList(Sensor.TYPE_ACCELEROMETER).get(0), 20_000, 0, null);
        assert ear.heardIn(10 * SECOND) >= 495;
        act(() -> Owner.screen(false));
        assert ear.heardIn(10 * MINUTE) == 0;
        act(() -> Owner.screen(true));
        assert ear.count.get() / 100 == 30 : "a FIFO holds 3,000";
    }

    @On(34) static void aHangMustNotReachTheMainThread() {
        act(() -> Faults.hang("wifi"));
        AppProcess.post(WIFI::isWifiEnabled);
        violated("blocks app main");
    }
}
