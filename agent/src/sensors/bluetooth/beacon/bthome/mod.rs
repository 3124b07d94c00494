//! BTHome v2: a byte of flags, then a list of objects.

mod objects;

use objects::{Layout, object};
use umfeld_model::{Fields, Text, Value};

use super::{Bytes, Format, Frame};

const ENCRYPTED: u8 = 1;
/// Reserved in the format. Its reference parser takes it to mean that an address comes first.
const HAS_MAC: u8 = 1 << 1;
const TRIGGER_BASED: u8 = 1 << 2;

pub fn decode(mut body: Bytes) -> Option<Frame> {
    let flags = body.u8().filter(|flags| flags >> 5 == 2)?;
    let mut fields = Fields::new();
    fields.add("trigger_based", flags & TRIGGER_BASED != 0);
    if flags & HAS_MAC != 0 {
        body.take(6)?;
    }
    if flags & ENCRYPTED != 0 {
        fields.add("encrypted", true);
        return Some(Frame::new(Format::BtHome2, fields));
    }

    // An unknown object has an unknown length, so it ends the list.
    let mut names = Vec::new();
    while let Some((name, layout)) = body.u8().and_then(object)
        && let Some((value, steps)) = read(layout, &mut body)
    {
        // An object without a value counts too: it holds the place of a button that is at rest.
        names.push(name);
        let key: Text = match names.iter().filter(|&&earlier| earlier == name).count() {
            1 => name.into(),
            number => format!("{name}_{number}").into(),
        };
        if let Some(value) = value {
            fields.push(key.clone(), value);
            fields.extend(steps.map(|steps| (format!("{key}_steps"), steps)));
        }
    }
    Some(Frame::new(Format::BtHome2, fields))
}

/// An object's value, if it has one, and an event's steps. `None` if the object is cut short.
fn read(layout: Layout, body: &mut Bytes) -> Option<(Option<Value>, Option<u8>)> {
    let mut steps = None;
    let value = match layout {
        Layout::Unsigned(size, factor) => Some(scaled(little_endian(body.take(size)?), factor)),
        Layout::Signed(size, factor) => {
            let spare_bits = 64 - 8 * size;
            Some(scaled(little_endian(body.take(size)?) << spare_bits >> spare_bits, factor))
        }
        Layout::Binary => Some((body.u8()? != 0).into()),
        Layout::Button => button(body.u8()?).map(Value::from),
        Layout::Dimmer => {
            let [event, count] = body.array()?;
            steps = Some(count);
            dimmer(event).map(Value::from)
        }
        Layout::Command => {
            let [length, opcode] = body.array()?;
            let arguments = body.take(usize::from(length & 0x1f))?;
            steps = arguments.first().copied().filter(|_| matches!(opcode, 3 | 4));
            let commands = ["off", "on", "toggle", "step_up", "step_down"];
            commands.get(usize::from(opcode)).map(|&command| command.into())
        }
        Layout::Text => Some(Text::from_utf8_lossy(counted(body)?).into()),
        Layout::Raw => Some(hex::encode(counted(body)?).into()),
        Layout::Version(size) => {
            let parts: Vec<_> = body.take(size)?.iter().rev().map(u8::to_string).collect();
            Some(parts.join(".").into())
        }
    };
    Some((value, steps))
}

fn counted<'a>(body: &mut Bytes<'a>) -> Option<&'a [u8]> {
    let length = body.u8()?;
    body.take(length.into())
}

fn little_endian(bytes: &[u8]) -> i64 {
    bytes.iter().rev().fold(0, |number, &byte| number << 8 | i64::from(byte))
}

fn scaled(number: i64, factor: f64) -> Value {
    // No factor has more than six decimals.
    if factor == 1.0 { number.into() } else { Value::rounded(number as f64 * factor, 6) }
}

fn button(event: u8) -> Option<&'static str> {
    Some(match event {
        0x01 => "press",
        0x02 => "double_press",
        0x03 => "triple_press",
        0x04 => "long_press",
        0x05 => "long_double_press",
        0x06 => "long_triple_press",
        0x80 => "hold_press",
        _ => return None,
    })
}

fn dimmer(event: u8) -> Option<&'static str> {
    match event {
        0x01 => Some("rotate_left"),
        0x02 => Some("rotate_right"),
        _ => None,
    }
}
