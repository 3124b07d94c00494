package sim;

import static sim.Phone.phone;

import android.app.Activity;
import android.content.ActivityNotFoundException;
import android.content.Intent;
import java.util.Arrays;
import java.util.List;
import java.util.function.Consumer;

/** The life cycle of the app's one activity, with the dialogs and the screens of others that can cover it. */
public final class Activities {
    private enum Stage { GONE, STOPPED, PAUSED, RESUMED }

    /** A permission is no longer asked for after this many refusals. */
    private static final int LAST_REFUSAL = 2;

    private static Stage stage = Stage.GONE;
    private static boolean inFront;
    /** Used on the main thread only. */
    private static Activity.Calls calls;

    /** The permission dialog that is open, or null. */
    private static String[] asked;
    /** The screen of another app that covers ours, or null. */
    private static Intent covering;
    private static int requestCode;

    private Activities() {}

    /** On the main thread: the activity, or null. */
    public static Activity current() {
        return calls == null ? null : calls.activity();
    }

    public static boolean isVisible() {
        return stage.compareTo(Stage.PAUSED) >= 0;
    }

    /** Whether the owner can touch it. */
    public static boolean isResumed() {
        return stage == Stage.RESUMED;
    }

    /** Taps the app's icon. */
    public static void open() {
        start(new Intent(Intent.ACTION_MAIN));
    }

    /** Hands the intent to the activity that it names, or whose filter has its action. */
    public static void start(Intent intent) {
        String action = intent.getAction();
        String name = Manifest.components("activity").stream()
                .filter(one -> intent.target == null ? one.handles(action) : one.name().equals(intent.target))
                .findFirst().orElseThrow(() -> new ActivityNotFoundException(action)).name();
        phone.stopped = false;
        inFront = true;
        covering = null;
        if (stage == Stage.GONE) {
            stage = Stage.STOPPED;
            AppProcess.post(() -> {
                calls = new Activity.Calls(AppProcess.instantiate(name, Activity.class));
                current().setIntent(new Intent(intent));
                calls.create();
            });
        } else {
            if (stage == Stage.RESUMED) moveTo(Stage.PAUSED);
            AppProcess.post(() -> calls.newIntent(new Intent(intent)));
        }
        Owner.screen(true);
        review();
    }

    /** The phone has Android's own screens, and none of a maker's. */
    public static void startFromApp(Intent intent, int code) {
        if (phone.sdk >= 29 && !isVisible() && !Notifications.justTapped()) {
            Rules.broken("an activity is started from the background");
        } else if (intent.target != null) {
            start(intent);
        } else {
            if (intent.getAction().endsWith("REQUEST_IGNORE_BATTERY_OPTIMIZATIONS")
                    && !Permissions.has("REQUEST_IGNORE_BATTERY_OPTIMIZATIONS")) {
                Rules.broken("the dialog for the battery exemption needs its permission");
            }
            if (intent.getAction().equals("android.intent.action.CALL")) Permissions.enforce("CALL_PHONE");
            covering = intent;
            requestCode = code;
            review();
        }
    }

    /** Null if no screen of another app is open. */
    public static Intent covering() {
        return covering;
    }

    /** The action of that screen. */
    public static String outside() {
        return covering == null ? null : covering.getAction();
    }

    /** The address that it was given. */
    public static String outsideAddress() {
        return covering.getDataString();
    }

    /** Comes back from that screen with nothing. */
    public static void back() {
        backWith(null);
    }

    public static void backWith(Intent data) {
        int code = requestCode;
        int result = data == null ? Activity.RESULT_CANCELED : Activity.RESULT_OK;
        covering = null;
        moveTo(Stage.PAUSED);
        if (code >= 0) AppProcess.post(() -> calls.result(code, result, data));
        review();
    }

    public static void home() {
        inFront = false;
        review();
    }

    /** Swipes it away. */
    public static void close() {
        asked = null;
        moveTo(Stage.GONE);
    }

    public static void ask(String[] permissions, int code) {
        if (asked != null) Rules.broken("only one set of permissions can be requested at a time");
        asked = permissions.clone();
        requestCode = code;
        List<String> names = Arrays.stream(asked).map(Permissions::shorten).toList();
        if (phone.sdk >= 30 && names.contains(Permissions.BACKGROUND)
                && (names.size() > 1 || !Permissions.has(Permissions.COARSE) && !Permissions.has(Permissions.FINE))) {
            Rules.broken("background location must be requested alone, after location in the foreground");
        }
        if (phone.sdk >= 31 && names.contains(Permissions.FINE) && !names.contains(Permissions.COARSE)) {
            Rules.broken("ACCESS_FINE_LOCATION must be requested with ACCESS_COARSE_LOCATION");
        }
        review();
        if (dialog().isEmpty()) answer(false);
    }

    /** The permissions that the open dialog asks about. */
    public static List<String> dialog() {
        return Arrays.stream(asked == null ? new String[0] : asked).map(Permissions::shorten)
                .filter(name -> Permissions.isGrantable(name) && !Permissions.has(name))
                .filter(name -> phone.refusals.getOrDefault(name, 0) < LAST_REFUSAL)
                .toList();
    }

    /** Answers that dialog. */
    public static void answer(boolean allow) {
        for (String name : dialog()) {
            if (allow) phone.granted.add(name);
            else phone.refusals.merge(name, 1, Integer::sum);
        }
        String[] permissions = asked;
        int[] results = Arrays.stream(permissions).mapToInt(AppProcess.CONTEXT::checkSelfPermission).toArray();
        int code = requestCode;
        asked = null;
        AppProcess.post(() -> current().onRequestPermissionsResult(code, permissions, results));
        review();
    }

    static void review() {
        if (stage == Stage.GONE) return;
        boolean visible = inFront && phone.screenOn && covering == null;
        moveTo(!visible ? Stage.STOPPED : asked != null ? Stage.PAUSED : Stage.RESUMED);
    }

    private static void moveTo(Stage goal) {
        while (stage != goal) {
            boolean up = goal.compareTo(stage) > 0;
            Consumer<Activity.Calls> call = switch (stage) {
                case RESUMED -> Activity.Calls::pause;
                case PAUSED -> up ? Activity.Calls::resume : Activity.Calls::stop;
                case STOPPED, GONE -> up ? Activity.Calls::start : Activity.Calls::destroy;
            };
            AppProcess.post(() -> call.accept(calls));
            stage = Stage.values()[stage.ordinal() + (up ? 1 : -1)];
            if (stage == Stage.STOPPED) Services.stopWhenIdle();
        }
    }
}
