package android.bluetooth.le;

public final class AdvertiseSettings {
    public static final int ADVERTISE_MODE_BALANCED = 1;
    public static final int ADVERTISE_TX_POWER_MEDIUM = 2;

    boolean connectable = true;

    public static final class Builder {
        private final AdvertiseSettings made = new AdvertiseSettings();

        public Builder setAdvertiseMode(int mode) { return this; }
        public Builder setTxPowerLevel(int level) { return this; }
        public Builder setConnectable(boolean connectable) { made.connectable = connectable; return this; }
        public AdvertiseSettings build() { return made; }
    }
}
