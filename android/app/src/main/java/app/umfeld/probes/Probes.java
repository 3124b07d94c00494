package app.umfeld.probes;

import android.content.Context;
import android.os.Handler;
import android.os.HandlerThread;
import java.util.HashMap;
import java.util.Map;
import org.json.JSONObject;

/** Starts and closes probes. Each family has a thread, so that a system service that hangs delays no other. */
public final class Probes {
    /** Takes the probes' answers, on their threads. */
    public interface Listener {
        void tell(JSONObject event);

        void samples(long call, long[] nanos, float[] values, int count);
    }

    private final Context context;
    private final Listener listener;
    private final Map<String, Handler> threads = new HashMap<>();
    private final Map<Long, Probe> open = new HashMap<>();
    private boolean stopped;

    public Probes(Context context, Listener listener) {
        this.context = context;
        this.listener = listener;
    }

    public static JSONObject facts(Context context) {
        return Facts.read(context);
    }

    /** Says whether the order was for a probe. It never waits for one. */
    public synchronized boolean carryOut(String name, JSONObject order) {
        long call = order.optLong("call");
        if (name.equals("start") && !stopped) {
            String[] names = order.optString("probe").split("\\.");
            Probe probe = make(names[0], names[1]);
            if (order.optBoolean("open")) {
                open.put(call, probe);
            }
            probe.begin(context, listener, thread(names[0]), call, order.optJSONObject("with"));
        } else if (name.equals("close") && !stopped) {
            open.remove(call).end();
        }
        return name.equals("start") || name.equals("close");
    }

    public synchronized void stop() {
        stopped = true;
        for (Probe probe : open.values()) {
            probe.end();
        }
        for (Handler thread : threads.values()) {
            thread.getLooper().quitSafely();
        }
    }

    private static Probe make(String family, String job) {
        switch (family + "." + job) {
            case "facts.read":
            case "facts.watch":
                return new Facts(job.equals("watch"));
            case "wifi.switch":
            case "wifi.watch":
            case "bluetooth.watch":
                return new RadioSwitch(family.equals("wifi"), job.equals("watch"));
            case "network.watch":
                return new DefaultNetwork();
            case "wifi.scan":
            case "wifi.start":
            case "wifi.overhear":
                return new WifiScan(!job.equals("overhear"), !job.equals("start"));
            case "bluetooth.scan":
                return new BeaconScan();
            case "bluetooth.advertise":
                return new Advertising();
            case "bluetooth.discover":
                return new Discovery();
            case "location.watch":
                return new Satellites();
            case "cell.read":
                return new Cells();
            case "sensor.watch":
                return new Samples();
            default:
                return new Question(family + "." + job);
        }
    }

    private Handler thread(String family) {
        Handler handler = threads.get(family);
        if (handler == null) {
            HandlerThread thread = new HandlerThread("umfeld-" + family);
            thread.start();
            handler = new Handler(thread.getLooper());
            threads.put(family, handler);
        }
        return handler;
    }
}
