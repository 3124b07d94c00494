package app.umfeld;

import android.app.Activity;
import android.content.ActivityNotFoundException;
import android.content.Intent;
import android.net.Uri;
import android.os.Build;
import android.os.Bundle;
import android.view.View;
import org.json.JSONArray;
import org.json.JSONObject;

/** Shows the core's screen and reports what the owner does. Of an intent it reads only the address. */
public final class MainActivity extends Activity {
    private static final int PICK = 1;
    private static final int PERMISSIONS = 2;

    private Bridge bridge;
    private ScreenView view;

    @Override
    protected void onCreate(Bundle saved) {
        super.onCreate(saved);
        bridge = Bridge.acquire(this);
        Shell.activity = this;
        view = new ScreenView(this, bridge);
        setContentView(view.root);
        if (Build.VERSION.SDK_INT >= 30) {
            getWindow().setDecorFitsSystemWindows(false);
        } else {
            View decor = getWindow().getDecorView();
            decor.setSystemUiVisibility(decor.getSystemUiVisibility() | View.SYSTEM_UI_FLAG_LAYOUT_STABLE
                    | View.SYSTEM_UI_FLAG_LAYOUT_FULLSCREEN | View.SYSTEM_UI_FLAG_LAYOUT_HIDE_NAVIGATION);
        }
        // A recreated activity gets its first intent again.
        if (saved == null && (getIntent().getFlags() & Intent.FLAG_ACTIVITY_LAUNCHED_FROM_HISTORY) == 0) {
            opened(getIntent());
        }
    }

    @Override
    protected void onNewIntent(Intent intent) {
        super.onNewIntent(intent);
        opened(intent);
    }

    private void opened(Intent intent) {
        new Event("opened").with("uri", intent.getDataString()).tell(bridge);
    }

    /** Also after each of Android's dialogs and settings. */
    @Override
    protected void onResume() {
        super.onResume();
        new Event("shown").tell(bridge);
    }

    @Override
    protected void onStop() {
        if (Shell.activity == this) {
            new Event("hidden").tell(bridge);
        }
        super.onStop();
    }

    @Override
    protected void onDestroy() {
        if (Shell.activity == this) {
            Shell.activity = null;
        }
        Shell.releaseSoon(bridge, null);
        super.onDestroy();
    }

    @Override
    public void onBackPressed() {
        if (!view.goBack()) {
            super.onBackPressed();
        }
    }

    @Override
    protected void onActivityResult(int request, int result, Intent data) {
        if (request == PICK && result == RESULT_OK && data != null) {
            opened(data);
        }
    }

    @Override
    public void onRequestPermissionsResult(int request, String[] permissions, int[] results) {
        JSONArray answers = new JSONArray();
        for (String permission : permissions) {
            answers.put(new JSONArray().put(permission).put(shouldShowRequestPermissionRationale(permission)));
        }
        new Event("answered").with("permissions", answers).tell(bridge);
    }

    void carryOut(String name, JSONObject order) {
        switch (name) {
            case "show":
                view.show(order.optJSONObject("screen"));
                break;
            case "ask":
                ask(order.optJSONArray("permissions"));
                break;
            case "open":
                openFirst(order.optJSONArray("targets"));
                break;
            case "follow":
                follow(order.optString("action"), Uri.parse(order.optString("link")));
                break;
            case "pick":
                Intent picker = new Intent(Intent.ACTION_OPEN_DOCUMENT).addCategory(Intent.CATEGORY_OPENABLE);
                open(picker.setType("*/*"), PICK);
                break;
            case "share":
                share(ExportProvider.uriOf(order.optString("name")));
                break;
            default:
                throw new IllegalArgumentException("no such order: " + name);
        }
    }

    private void ask(JSONArray names) {
        String[] permissions = new String[names.length()];
        for (int i = 0; i < permissions.length; i++) {
            permissions[i] = names.optString(i);
        }
        requestPermissions(permissions, PERMISSIONS);
    }

    /** Others wrote the link, so it reaches only what any web page could open. */
    private void follow(String action, Uri link) {
        Intent intent = new Intent(action, link);
        open(action.equals(Intent.ACTION_VIEW) ? intent.addCategory(Intent.CATEGORY_BROWSABLE) : intent, -1);
    }

    private void share(Uri export) {
        Intent send = new Intent(Intent.ACTION_SEND)
                .setType(ExportProvider.TYPE)
                .putExtra(Intent.EXTRA_STREAM, export)
                .addFlags(Intent.FLAG_GRANT_READ_URI_PERMISSION);
        open(Intent.createChooser(send, null), -1);
    }

    /** Phones differ in which settings they have, and in which of them an app may open. */
    private void openFirst(JSONArray targets) {
        for (int i = 0; i < targets.length(); i++) {
            if (tryToOpen(intentFor(targets.optJSONObject(i)), -1)) {
                return;
            }
        }
        new Event("cannot_open").tell(bridge);
    }

    private void open(Intent intent, int request) {
        if (!tryToOpen(intent, request)) {
            new Event("cannot_open").tell(bridge);
        }
    }

    private boolean tryToOpen(Intent intent, int request) {
        try {
            startActivityForResult(intent, request);
            return true;
        } catch (ActivityNotFoundException | SecurityException unavailable) {
            return false;
        }
    }

    private Intent intentFor(JSONObject target) {
        Intent intent = new Intent();
        if (target.has("class")) {
            return intent.setClassName(target.optString("package"), target.optString("class"));
        }
        if (target.optBoolean("about_us")) {
            intent.setData(Uri.parse("package:" + getPackageName()));
        }
        JSONArray extra = target.optJSONArray("extra");
        if (extra != null) {
            intent.putExtra(extra.optString(0), extra.optInt(1));
        }
        return intent.setAction(target.optString("action"));
    }
}
