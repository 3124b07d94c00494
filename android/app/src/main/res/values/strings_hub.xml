<?xml version="1.0" encoding="utf-8"?>
<resources>
    <string name="paste">Paste a link</string>
    <string name="paste_hint">https://…</string>
    <string name="paste_open">Open</string>
    <string name="enrol">Join this hub?</string>
    <string name="enrol_why">The link is for one phone only. Continuing uses it for this one, and shows the server below this phone’s internet address. You see what would be recorded before anything is.</string>
    <string name="enrol_now">Continue</string>
    <string name="enrol_failed">Joining did not work</string>
    <string name="enrolled">This phone has joined already</string>
    <string name="enrolled_why">It belongs to %1$s. To use another link, first withdraw or erase everything.</string>

    <string name="withdraw">Withdraw</string>
    <string name="withdraw_title">Withdraw for good?</string>
    <string name="withdraw_what">This stops collection, removes the records from this phone, and asks %1$s to erase all that it has of this phone. Copies that were already taken from there are beyond its reach. It cannot be undone.</string>
    <string name="withdraw_now">Withdraw and erase</string>
    <string name="withdrawn">You have withdrawn</string>
    <string name="withdrawn_here">Nothing is recorded any more.</string>
    <string name="withdrawn_asking">%1$s has not yet confirmed that your records are erased. The app keeps asking when it has a network. Keep it installed, and look here again.</string>
    <string name="notice_withdrawing">Nothing is recorded. Waiting for the hub to confirm the erasure.</string>
    <string name="withdrawn_fault">The last attempt failed: %1$s</string>
    <string name="withdrawn_erased">%1$s has confirmed that your records there are erased.</string>
    <string name="withdrawn_refused">%1$s no longer accepts this phone, and may still hold your records.</string>
    <string name="withdrawn_name">Whoever runs the hub can erase them too. Give them this name: %1$s</string>
    <string name="erase_not_hub">This does not have your records at %1$s erased, and the app can then no longer ask for that. Withdrawing does.</string>
    <string name="leaves_hub">This takes the place of the config from %1$s. The app can then no longer have your records there erased, so withdraw first if you want that.</string>
</resources>
