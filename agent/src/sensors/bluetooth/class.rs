//! The class of device, as the Bluetooth Assigned Numbers define it.

pub fn major(class: u32) -> Option<&'static str> {
    Some(match class >> 8 & 0x1f {
        0 => "miscellaneous",
        1 => "computer",
        2 => "phone",
        3 => "network",
        4 => "audio_video",
        5 => "peripheral",
        6 => "imaging",
        7 => "wearable",
        8 => "toy",
        9 => "health",
        31 => "uncategorized",
        _ => return None,
    })
}
