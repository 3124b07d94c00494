//! RuuviTag's data formats 3 (RAWv1) and 5 (RAWv2).

use umfeld_model::Fields;

use super::{Bytes, Format, Frame, show_mac, unless};

const LOWEST_PRESSURE_PA: u32 = 50_000;
const AXES: [&str; 3] = ["accel_x_mg", "accel_y_mg", "accel_z_mg"];

pub fn format_3(mut body: Bytes) -> Option<Frame> {
    let [humidity, degrees, hundredths] = body.array()?;
    // The top bit is the sign of the whole, and the rest is not in two's complement.
    let magnitude = i32::from(degrees & 0x7f) * 100 + i32::from(hundredths);
    let temperature = if degrees & 0x80 == 0 { magnitude } else { -magnitude };
    let mut fields = Fields::new();
    fields.add("temperature_c", f64::from(temperature) / 100.0);
    fields.add("humidity_pct", f64::from(humidity) / 2.0);
    fields.add("pressure_pa", LOWEST_PRESSURE_PA + u32::from(body.u16()?));
    for axis in AXES {
        fields.add(axis, body.i16()?);
    }
    fields.add("battery_mv", body.u16()?);
    Some(Frame::new(Format::Ruuvi3, fields))
}

pub fn format_5(mut body: Bytes) -> Option<Frame> {
    let mut fields = Fields::new();
    fields.add_some("temperature_c", unless(i16::MIN, body.i16()?).map(|t| f64::from(t) / 200.0));
    fields.add_some("humidity_pct", unless(u16::MAX, body.u16()?).map(|h| f64::from(h) / 400.0));
    let pressure = unless(u16::MAX, body.u16()?);
    fields.add_some("pressure_pa", pressure.map(|above| LOWEST_PRESSURE_PA + u32::from(above)));
    for axis in AXES {
        fields.add_some(axis, unless(i16::MIN, body.i16()?));
    }
    let power = body.u16()?;
    fields.add_some("battery_mv", unless(0x7ff, power >> 5).map(|above| 1600 + above));
    // This is what the radio puts out. What arrives at 1 m is not stated, so neither is a distance.
    let steps = unless(0x1f, power & 0x1f);
    fields.add_some("tx_power_dbm", steps.map(|steps| 2 * i32::from(steps) - 40));
    fields.add_some("movement", unless(u8::MAX, body.u8()?));
    fields.add_some("sequence", unless(u16::MAX, body.u16()?));
    let mac = unless([0xff; 6], body.array()?);
    fields.add_some("mac", mac.map(show_mac));
    Some(Frame { identity: mac.map(Vec::from), ..Frame::new(Format::Ruuvi5, fields) })
}
