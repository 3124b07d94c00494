package android.bluetooth.le;

public abstract class AdvertiseCallback {
    public static final int ADVERTISE_FAILED_DATA_TOO_LARGE = 1;
    public static final int ADVERTISE_FAILED_ALREADY_STARTED = 3;
    public static final int ADVERTISE_FAILED_FEATURE_UNSUPPORTED = 5;

    public void onStartSuccess(AdvertiseSettings settings) {}
    public void onStartFailure(int code) {}
}
