package android.bluetooth;

import static sim.Phone.LOCK;
import static sim.Phone.phone;

import android.bluetooth.le.BluetoothLeAdvertiser;
import android.bluetooth.le.BluetoothLeScanner;
import android.content.Intent;
import java.util.ArrayList;
import java.util.List;
import sim.Broadcasts;
import sim.Clock;
import sim.Cpu;
import sim.Faults;
import sim.Permissions;
import sim.Phone;
import sim.Timeline;

public final class BluetoothAdapter {
    public static final String ACTION_STATE_CHANGED = "android.bluetooth.adapter.action.STATE_CHANGED";
    public static final String ACTION_DISCOVERY_FINISHED = "android.bluetooth.adapter.action.DISCOVERY_FINISHED";
    public static final String EXTRA_STATE = "android.bluetooth.adapter.extra.STATE";
    public static final int STATE_OFF = 10;
    public static final int STATE_ON = 12;

    private static final long INQUIRY_TAKES = 12_800;
    private static final long ANSWER_TAKES = 2 * Clock.SECOND;
    /** What Android reports for a device that has no class. */
    private static final int UNCATEGORIZED = 0x1f00;

    private static final List<Timeline.Event> INQUIRY = new ArrayList<>();

    private final BluetoothLeScanner scanner = new BluetoothLeScanner();
    private final BluetoothLeAdvertiser advertiser = new BluetoothLeAdvertiser();

    BluetoothAdapter() {}

    public boolean isEnabled() {
        Faults.enter("bluetooth");
        if (phone.sdk < 31) Permissions.enforce("BLUETOOTH");
        return Phone.read(() -> phone.radios.bluetoothOn);
    }

    public BluetoothLeScanner getBluetoothLeScanner() {
        return isEnabled() ? scanner : null;
    }

    public BluetoothLeAdvertiser getBluetoothLeAdvertiser() {
        return isEnabled() ? advertiser : null;
    }

    /** Discovery finds LE devices too. */
    public boolean startDiscovery() {
        if (!isEnabled()) return false;
        Permissions.enforceBluetoothScan();
        synchronized (LOCK) {
            if (!Permissions.mayLocate() || discovering()) return false;
            INQUIRY.add(Timeline.after(ANSWER_TAKES, () -> {
                phone.around.devices.forEach(device -> found(
                        new BluetoothDevice(device.mac(), BluetoothDevice.DEVICE_TYPE_CLASSIC),
                        device.rssi(), device.name(), device.deviceClass()));
                phone.around.beacons.forEach(beacon -> found(
                        new BluetoothDevice(beacon.mac(), BluetoothDevice.DEVICE_TYPE_LE),
                        beacon.rssi(), null, UNCATEGORIZED));
            }));
            INQUIRY.add(Timeline.after(INQUIRY_TAKES, BluetoothAdapter::finishInquiry));
            return true;
        }
    }

    public boolean cancelDiscovery() {
        if (!isEnabled()) return false;
        Permissions.enforceBluetoothScan();
        Phone.change(BluetoothAdapter::finishInquiry);
        return true;
    }

    private static void found(BluetoothDevice device, int rssi, String name, int deviceClass) {
        Cpu.wake("bluetooth");
        Broadcasts.announce(new Intent(BluetoothDevice.ACTION_FOUND)
                .putExtra(BluetoothDevice.EXTRA_DEVICE, device)
                .putExtra(BluetoothDevice.EXTRA_RSSI, (short) rssi)
                .putExtra(BluetoothDevice.EXTRA_NAME, name)
                .putExtra(BluetoothDevice.EXTRA_CLASS, new BluetoothClass(deviceClass)));
    }

    private static void finishInquiry() {
        if (!discovering()) return;
        INQUIRY.forEach(Timeline::cancel);
        INQUIRY.clear();
        Cpu.wake("bluetooth");
        Broadcasts.announce(new Intent(ACTION_DISCOVERY_FINISHED));
    }

    // For the simulator.

    public static boolean discovering() {
        return !INQUIRY.isEmpty();
    }

    public static void switched() {
        boolean on = phone.radios.bluetoothOn;
        if (!on) {
            finishInquiry();
            BluetoothLeScanner.dropAll();
            BluetoothLeAdvertiser.dropAll();
        }
        Broadcasts.announce(new Intent(ACTION_STATE_CHANGED).putExtra(EXTRA_STATE, on ? STATE_ON : STATE_OFF));
    }
}
