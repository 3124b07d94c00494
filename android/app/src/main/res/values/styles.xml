<?xml version="1.0" encoding="utf-8"?>
<!-- The page, and one for each Style of android/src/app/screen/mod.rs. -->
<resources>
    <style name="column" parent="">
        <item name="android:orientation">vertical</item>
        <item name="android:padding">16dp</item>
        <item name="android:showDividers">middle</item>
    </style>

    <!-- It takes the first focus, which Android 8 would give to a field, scrolling past the text above it. -->
    <style name="page" parent="column">
        <item name="android:defaultFocusHighlightEnabled">false</item>
        <item name="android:divider">@drawable/gap</item>
        <item name="android:focusableInTouchMode">true</item>
    </style>

    <style name="card" parent="column">
        <item name="android:background">@drawable/card</item>
        <item name="android:divider">@drawable/small_gap</item>
    </style>

    <style name="body" parent="android:Widget.Material.TextView">
        <item name="android:textAlignment">viewStart</item>
        <item name="android:textColor">@color/ink</item>
        <item name="android:textSize">16sp</item>
    </style>

    <style name="title" parent="body">
        <item name="android:accessibilityHeading">true</item>
        <item name="android:paddingTop">16dp</item>
        <item name="android:textSize">28sp</item>
    </style>

    <style name="heading" parent="body">
        <item name="android:accessibilityHeading">true</item>
        <item name="android:fontFamily">sans-serif-medium</item>
        <item name="android:paddingTop">12dp</item>
        <item name="android:textColor">@color/accent</item>
    </style>

    <style name="name" parent="body">
        <item name="android:fontFamily">sans-serif-medium</item>
    </style>

    <style name="note" parent="body">
        <item name="android:textColor">@color/faint_ink</item>
        <item name="android:textSize">14sp</item>
    </style>

    <style name="good" parent="note">
        <item name="android:textColor">@color/good</item>
    </style>

    <style name="warning" parent="note">
        <item name="android:textColor">@color/warning</item>
    </style>

    <style name="bad" parent="note">
        <item name="android:textColor">@color/bad</item>
    </style>

    <style name="alert" parent="body">
        <item name="android:accessibilityLiveRegion">polite</item>
        <item name="android:background">@drawable/card</item>
        <item name="android:padding">16dp</item>
        <item name="android:textColor">@color/bad</item>
    </style>

    <style name="field" parent="android:Widget.Material.EditText">
        <item name="android:imeOptions">actionDone</item>
        <item name="android:importantForAutofill">no</item>
        <item name="android:inputType">text|textNoSuggestions</item>
        <item name="android:maxLength">8192</item>
        <item name="android:minHeight">48dp</item>
        <item name="android:textColor">@color/ink</item>
        <item name="android:textColorHint">@color/faint_ink</item>
    </style>

    <style name="picture" parent="">
        <item name="android:adjustViewBounds">true</item>
        <item name="android:maxHeight">400dp</item>
        <item name="android:scaleType">fitCenter</item>
    </style>

    <style name="button" parent="android:Widget.Material.Button.Borderless">
        <item name="android:background">@drawable/button</item>
        <item name="android:backgroundTint">@color/tonal</item>
        <item name="android:minHeight">48dp</item>
        <item name="android:paddingHorizontal">20dp</item>
        <item name="android:paddingVertical">8dp</item>
        <item name="android:textAllCaps">false</item>
        <item name="android:textColor">@color/ink</item>
        <item name="android:textSize">16sp</item>
    </style>

    <style name="primary" parent="button">
        <item name="android:backgroundTint">@color/accent</item>
        <item name="android:textColor">@color/on_accent</item>
    </style>

    <style name="danger" parent="button">
        <item name="android:backgroundTint">@color/bad</item>
        <item name="android:textColor">@color/on_accent</item>
    </style>
</resources>
