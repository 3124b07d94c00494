//! What one advertisement holds.

use umfeld_model::{Fields, Text};

use super::beacon::{self, Frame};

const SHORT_NAME: u8 = 0x08;
const COMPLETE_NAME: u8 = 0x09;
const SERVICE_DATA: u8 = 0x16;
const MANUFACTURER_DATA: u8 = 0xff;

#[derive(Debug, Default)]
pub struct Advertisement {
    pub name: Option<Text>,
    pub(super) frames: Vec<Frame>,
}

impl Advertisement {
    /// Reads AD structures: each is a length, a type and data. One that is cut short ends the list.
    pub fn parse(mut bytes: &[u8]) -> Self {
        let mut advertisement = Self::default();
        while let [length, rest @ ..] = bytes
            && let Some((structure, rest)) = rest.split_at_checked(usize::from(*length))
        {
            match *structure {
                [MANUFACTURER_DATA, low, high, ref data @ ..] => {
                    advertisement.add_manufacturer_data(u16::from_le_bytes([low, high]), data);
                }
                [SERVICE_DATA, low, high, ref data @ ..] => {
                    advertisement.add_service_data(u16::from_le_bytes([low, high]), data);
                }
                [COMPLETE_NAME, ref name @ ..] => advertisement.set_name(name),
                [SHORT_NAME, ref name @ ..] if advertisement.name.is_none() => {
                    advertisement.set_name(name);
                }
                // This includes padding, after which a scan response may follow.
                _ => {}
            }
            bytes = rest;
        }
        advertisement
    }

    pub fn add_manufacturer_data(&mut self, company: u16, data: &[u8]) {
        self.frames.extend(Frame::of_manufacturer(company, data));
    }

    pub fn add_service_data(&mut self, service: u16, data: &[u8]) {
        self.frames.extend(Frame::of_service(service, data));
    }

    fn set_name(&mut self, bytes: &[u8]) {
        let name = String::from_utf8_lossy(bytes);
        let name = name.split('\0').next().unwrap_or_default().trim();
        if !name.is_empty() {
            self.name = Some(name.into());
        }
    }

    /// The node that a scan gives for it, less what only a receiver knows.
    pub fn node(self) -> Fields {
        let mut node = Fields::new();
        beacon::Frames::from_iter(self.frames).describe(&mut node, None);
        node.add_some("name", self.name);
        node
    }
}
