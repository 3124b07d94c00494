package android.bluetooth.le;

import android.os.ParcelUuid;
import java.util.HexFormat;

/** For services with a 16-bit number. */
public final class AdvertiseData {
    /** Each field as it is sent: its length, its type and its content. */
    String hex = "";

    public static final class Builder {
        private final AdvertiseData made = new AdvertiseData();

        public Builder addServiceUuid(ParcelUuid service) { return add(0x03, service, new byte[0]); }
        public Builder addServiceData(ParcelUuid service, byte[] data) { return add(0x16, service, data); }
        public AdvertiseData build() { return made; }

        private Builder add(int type, ParcelUuid service, byte[] data) {
            short number = (short) (service.getUuid().getMostSignificantBits() >> 32);
            made.hex += "%02x%02x%04x".formatted(3 + data.length, type, Short.reverseBytes(number));
            made.hex += HexFormat.of().formatHex(data);
            return this;
        }
    }
}
