//! The information elements of a beacon or probe response, which anyone in range can make up.

const SSID: u8 = 0;
const SSID_BYTES: usize = 32;

/// Gives each element's id and body, and stops at one that is cut short.
#[derive(Clone)]
pub struct Elements<'a>(pub &'a [u8]);

impl<'a> Iterator for Elements<'a> {
    type Item = (u8, &'a [u8]);

    fn next(&mut self) -> Option<Self::Item> {
        let (&[id, length], rest) = self.0.split_first_chunk()?;
        let (body, rest) = rest.split_at_checked(length.into())?;
        self.0 = rest;
        Some((id, body))
    }
}

impl<'a> Elements<'a> {
    /// Whether an element that was not found is really not there.
    pub fn are_whole(mut self) -> bool {
        self.by_ref().count() > 0 && self.0.is_empty()
    }

    /// Empty for a hidden network, which may also send a zero for each byte of its name.
    pub fn ssid(mut self) -> Option<&'a [u8]> {
        let (_, ssid) = self.find(|&(id, _)| id == SSID)?;
        let hidden = ssid.iter().all(|&byte| byte == 0);
        (ssid.len() <= SSID_BYTES).then_some(if hidden { &[] } else { ssid })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_kept_hidden_or_unknown() {
        assert_eq!(Elements(b"\x01\x01\x82\x00\x03a\0b").ssid(), Some(&b"a\0b"[..]));
        assert_eq!(Elements(b"\x00\x02ab\x30\xff").ssid(), Some(&b"ab"[..]));
        assert_eq!(Elements(b"\x00\x00").ssid(), Some(&b""[..]));
        assert_eq!(Elements(b"\x00\x03\0\0\0").ssid(), Some(&b""[..]));
        assert_eq!(Elements(b"\x00\x03ab").ssid(), None);
        assert_eq!(Elements(&[[0, 33].as_slice(), &[b'a'; 33]].concat()).ssid(), None);
    }
}
