<?xml version="1.0" encoding="utf-8"?>
<resources>
    <!-- A visitor's link -->
    <string name="visit">Show content from this hub?</string>
    <string name="visit_why">While the Nearby screen is open, the server below learns which of its own beacons and networks this phone hears, and this phone’s internet address. It counts visits under a random number. Others’ devices stay on this phone, but for about one in a hundred.</string>
    <string name="visit_now">Show what is nearby</string>
    <string name="visit_forget">Forget this hub</string>
    <string name="bad_visit_link">This link to nearby content is damaged, or does not start with https://.</string>

    <!-- The Nearby screen -->
    <string name="nearby">Nearby</string>
    <string name="nearby_from">From %1$s, which logs what you find as a visit.</string>
    <string name="nearby_trial">From %1$s. This is a trial, and counts as no visit.</string>
    <string name="nearby_listening">Listening…</string>
    <string name="nearby_nothing">There is no content here.</string>
    <string name="nearby_cached">From this phone’s cache, and perhaps out of date (%1$s).</string>
    <string name="nearby_refused">The hub does not accept this phone or link: %1$s</string>
    <string name="nearby_more">Further items that are not shown: %1$s</string>
    <string name="hears_nothing">Nothing can be heard</string>
    <string name="hears_no_beacons">Beacons cannot be heard</string>
    <string name="hears_no_wifi">Wi-Fi networks cannot be heard</string>
    <string name="item_open">Open %1$s</string>
    <string name="item_mail">Write to %1$s</string>
    <string name="item_dial">Dial %1$s</string>
    <string name="item_profile">Profile: %1$s</string>
    <string name="item_unsafe">An item is left out, since it is not safe to open.</string>
    <string name="picture">Image</string>
    <string name="picture_load">Load an image from %1$s</string>
    <string name="picture_failed">An image cannot be shown here.</string>
    <string name="explain">Show why</string>
    <string name="explain_off">Hide why</string>
    <string name="dbm">%1$s dBm</string>
    <string name="why_node">Heard: %1$s</string>
    <string name="why_place">Place: %1$s</string>
    <string name="why_condition">Condition: %1$s</string>
    <string name="why_nearest">The strongest of its owner’s.</string>
    <string name="why_rule">Rule %1$s of %2$s</string>

    <!-- Publishing -->
    <string name="publish">Publish</string>
    <string name="heard">In range</string>
    <string name="heard_how">Hold the phone by a beacon, and it comes first.</string>
    <string name="heard_beacon">Beacon</string>
    <string name="heard_wifi">Wi-Fi</string>
    <string name="heard_device">Bluetooth device, whose address may change</string>
    <string name="choose">Choose</string>
    <string name="node">Publish here</string>
    <string name="add_to_place">Add it to a place</string>
    <string name="add_to">Add to %1$s</string>
    <string name="add_to_new">Add to a new place</string>
    <string name="added_to">Added to %1$s.</string>
    <string name="fill_in">Content: fill in any of these. It is not secret.</string>
    <string name="field_label">Label, such as “by the door”</string>
    <string name="field_place">Name of a new place</string>
    <string name="field_text">Text</string>
    <string name="field_url">Link</string>
    <string name="field_image">Address of an image</string>
    <string name="field_email">Mail address</string>
    <string name="field_phone">Phone number</string>
    <string name="field_facebook">Facebook name</string>
    <string name="field_x">X handle</string>
    <string name="reach_all">Shown wherever it is heard</string>
    <string name="reach_nearest">Shown only where it is the strongest</string>
    <string name="publish_to">Publish to all of %1$s</string>
    <string name="publish_to_node">Publish to this one</string>
    <string name="sending">Sending…</string>
    <string name="published">Published.</string>
    <string name="rules">Your rules</string>
    <string name="rules_none">You have none.</string>
    <string name="rules_more">Older rules</string>
    <string name="rule_switch_on">Switch on</string>
    <string name="rule_switch_off">Switch off</string>
    <string name="rule_changed">The rule is changed.</string>
    <string name="rule_remove">Remove</string>
    <string name="rule_remove_title">Remove this rule?</string>
    <string name="rule_removed">The rule is removed.</string>

    <!-- The phone as a beacon -->
    <string name="beacon">This phone as a beacon</string>
    <string name="beacon_why">Content can then follow you. The beacon’s id never changes, so anyone in range can recognise this phone while it is on.</string>
    <string name="beacon_start">Switch the beacon on</string>
    <string name="beacon_stop">Switch the beacon off</string>
    <string name="beacon_choose">Publish to this phone</string>
    <string name="beacon_on">This phone’s beacon is on.</string>
    <string name="notice_beacon">Anyone in range can recognise this phone. Nothing is recorded.</string>
    <string name="beacon_silent">It is silent</string>
    <!-- Each follows that and a colon. -->
    <string name="beacon_unseen">it needs notifications, so that you see when it is on.</string>
    <string name="beacon_unsupported">this phone cannot be a beacon.</string>
    <string name="beacon_refused">Android refused with error %1$s.</string>
</resources>
