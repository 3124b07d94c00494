//! What the hub refuses. Each is far above real use, and `docs/hub.md` lists them.

use std::time::Duration;

/// Bytes in an upload of records, as sent and after decompressing.
pub const UPLOAD_BYTES: usize = 16 << 20;
pub const UNPACKED_BYTES: usize = 64 << 20;
/// With more bad records than this, an upload is in some other format.
pub const REJECTIONS: usize = 10_000;
/// In the reason for each, which may quote the record.
pub const REASON_BYTES: usize = 400;
/// Bytes in any other request.
pub const MESSAGE_BYTES: usize = 1 << 20;
/// Bytes in all bodies that are being received or worked on.
pub const BYTES_IN_FLIGHT: usize = 512 << 20;
/// Records that wait for history. Past it, something is wrong with the disk.
pub const UNFLUSHED_BYTES: usize = 512 << 20;

/// How long a request's head may take to arrive, and its body may pause.
pub const PATIENCE: Duration = Duration::from_secs(75);
pub const CONNECTIONS: usize = 50_000;
/// Requests a second. A token can use up ten seconds' worth at once.
pub const DEVICE_RATE: u32 = 100;
pub const CLIENT_RATE: u32 = 20_000;
/// A login to the pages lasts so long. Past so many of one token, the oldest ends.
pub const SESSION: Duration = Duration::from_secs(7 * 86_400);
pub const SESSIONS_OF_A_TOKEN: usize = 100;

/// In one device's context. Further ones only go to history.
pub const SENSORS: usize = 128;
/// How far a device's clock may be ahead, before its records stay out of its context.
pub const CLOCK_AHEAD_MS: i64 = 120_000;

pub const ENROLMENTS_AT_ONCE: usize = 1000;
/// A link has to fit a QR code that a phone can read.
pub const PUBLIC_URL_BYTES: usize = 300;
/// A device takes 1 MiB, and completing makes a config larger.
pub const CONFIG_BYTES: usize = 256 << 10;

/// Sensors with a folder of their own in history, besides the agent's. Further ones share a folder.
pub const FOLDERS: usize = 128;
/// Keys of one sensor's values, and of its nodes, with a column of their own. Further ones share a column.
pub const COLUMNS: usize = 256;

/// Of a device's context, in one notification. Filters see all of it.
pub const PROPERTIES: usize = 1024;
pub const PROPERTY_BYTES: usize = 64 << 10;
/// Under way at once, for a client that is not the admin.
pub const EXPORTS_OF_A_CLIENT: usize = 8;

pub const TOPIC_BYTES: usize = 256;
pub const TOPIC_LEVELS: usize = 16;
pub const SUBSCRIPTIONS: usize = 1_000_000;
/// Of a client that is not the admin.
pub const SUBSCRIPTIONS_OF_A_CLIENT: usize = 1000;
pub const WEBHOOK_URL_BYTES: usize = 4096;
/// Pairs of a subscription and a topic whose repeats are being counted.
pub const STREAKS: usize = 4_000_000;
/// Notifications that wait, for one subscription and for all.
pub const MAILBOX_BYTES: usize = 32 << 20;
pub const MAIL_BYTES: usize = 1 << 30;

pub const RULES: usize = 5_000_000;
/// With its places, of an owner that is not the admin.
pub const RULES_OF_AN_OWNER: usize = 10_000;
pub const CONTENT_BYTES_OF_AN_OWNER: usize = 64 << 20;
/// A lookup adds no further rule past these, and none of one owner past a quarter of them.
pub const BYTES_FOUND: usize = 8 << 20;
pub const ITEMS_FOUND: usize = 1000;
/// A scan that is older than this when it arrives is no live visit.
pub const LIVE_MS: i64 = 120_000;

/// The scans of all surveys, and their nodes.
pub const SURVEY_SIZE: usize = 5_000_000;
/// How many of each device's nearest are looked at.
pub const NEAR_DEVICES: usize = 100;
/// Entries of the index that one search for near devices may read: a few seconds' worth.
pub const NEAR_WORK: usize = 1_000_000_000;
