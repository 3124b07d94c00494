//! iBeacon, and AltBeacon, which has the same layout and one more byte.

use umfeld_model::Fields;

use super::{Bytes, Format, Frame};

pub fn ibeacon(mut body: Bytes) -> Option<Frame> {
    shared(Format::IBeacon, &mut body)
}

pub fn altbeacon(company: u16, mut body: Bytes) -> Option<Frame> {
    let mut frame = shared(Format::AltBeacon, &mut body)?;
    frame.fields.add("company_id", company);
    frame.fields.add("reserved", body.u8()?);
    Some(frame)
}

fn shared(format: Format, body: &mut Bytes) -> Option<Frame> {
    let identity = body.take(20)?;
    let power = body.i8()?;
    let mut id = Bytes(identity);
    let groups = [id.take(4)?, id.take(2)?, id.take(2)?, id.take(2)?, id.take(6)?];
    let mut fields = Fields::new();
    fields.add("uuid", groups.map(hex::encode).join("-"));
    fields.add("major", id.u16()?);
    fields.add("minor", id.u16()?);
    fields.add("tx_power_dbm", power);
    Some(Frame { format, fields, identity: Some(identity.into()), dbm_at_1m: Some(power.into()) })
}
