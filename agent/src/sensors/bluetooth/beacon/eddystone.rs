//! Eddystone: an id or a link, and telemetry in between.

use umfeld_model::Fields;

use super::{Bytes, Format, Frame, unless};

/// Eddystone states its power at 0 m, which it defines as this much above that at 1 m.
const LOSS_AT_1M_DB: i16 = 41;

const SCHEMES: [&str; 4] = ["http://www.", "https://www.", "http://", "https://"];
/// Codes 0 to 6 stand for these with a slash, and 7 to 13 for them without.
const DOMAINS: [&str; 7] = [".com", ".org", ".edu", ".net", ".info", ".biz", ".gov"];

pub fn decode(data: &[u8]) -> Option<Frame> {
    let [frame_type, second, body @ ..] = data else { return None };
    let mut body = Bytes(body);
    let mut fields = Fields::new();
    let (format, identity) = match (frame_type, second) {
        (0x00, _) => {
            let id = body.take(16)?;
            fields.add("namespace", hex::encode(&id[..10]));
            fields.add("instance", hex::encode(&id[10..]));
            (Format::EddystoneUid, Some(id.into()))
        }
        (0x10, _) => {
            fields.add("url", url(body)?);
            (Format::EddystoneUrl, None)
        }
        (0x30, _) => {
            let id = body.take(8)?;
            fields.add("eid", hex::encode(id));
            (Format::EddystoneEid, Some(id.into()))
        }
        (0x20, 0) => return telemetry(body),
        (0x20, 1) => return body.take(16).map(|_| Frame::new(Format::EddystoneEtlm, fields)),
        _ => return None,
    };
    let power = second.cast_signed();
    fields.add("tx_power_dbm", power);
    Some(Frame { format, fields, identity, dbm_at_1m: Some(i16::from(power) - LOSS_AT_1M_DB) })
}

fn url(mut body: Bytes) -> Option<String> {
    let mut url = SCHEMES.get(usize::from(body.u8()?))?.to_string();
    for &code in body.0 {
        match usize::from(code) {
            index @ 0..7 => url.extend([DOMAINS[index], "/"]),
            index @ 7..14 => url.push_str(DOMAINS[index - 7]),
            _ if code.is_ascii_graphic() => url.push(code.into()),
            _ => return None,
        }
    }
    Some(url)
}

fn telemetry(mut body: Bytes) -> Option<Frame> {
    let mut fields = Fields::new();
    fields.add_some("battery_mv", unless(0, body.u16()?));
    fields.add_some("temperature_c", unless(i16::MIN, body.i16()?).map(|t| f64::from(t) / 256.0));
    fields.add("adv_count", body.u32()?);
    fields.add("uptime_s", f64::from(body.u32()?) / 10.0);
    Some(Frame::new(Format::EddystoneTlm, fields))
}
