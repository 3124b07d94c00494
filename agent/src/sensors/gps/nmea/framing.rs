//! Finds sentences in a stream of bytes, among binary messages, comments and a logger's additions.

/// The standard allows 82. Precise receivers send about 120.
const MAX_SENTENCE_BYTES: usize = 512;

#[derive(Default)]
pub struct Framer {
    /// From the `$` of a sentence that has not ended yet.
    pending: Vec<u8>,
    /// Very old receivers send none. From any other, a sentence without one has been cut short.
    has_checksums: bool,
}

/// It starts like a sentence, and is cut short or fails its checksum.
pub struct Damaged;

impl Framer {
    /// Calls `found` with what stands between each `$` and `*`.
    pub fn push(&mut self, bytes: &[u8], mut found: impl FnMut(Result<&str, Damaged>)) {
        self.pending.extend_from_slice(bytes);
        let mut rest = &self.pending[..];
        loop {
            rest = &rest[memchr::memchr(b'$', rest).unwrap_or(rest.len())..];
            let Some(after) = rest.get(1..) else { break };
            let is_text = |byte: &&u8| matches!(byte, b' '..=b'~') && !matches!(byte, b'$' | b'*');
            let length = after.iter().take(MAX_SENTENCE_BYTES).take_while(is_text).count();
            let (body, tail) = after.split_at(length);
            let is_whole = match *tail {
                [] | [b'*'] | [b'*', _] => break,
                [b'*', high, low, ..] => {
                    let matches = hex_byte(high, low) == Some(checksum(body));
                    self.has_checksums |= has_address(body);
                    matches
                }
                [b'\r' | b'\n', ..] => !self.has_checksums,
                _ => false,
            };
            if has_address(body) {
                found(str::from_utf8(body).ok().filter(|_| is_whole).ok_or(Damaged));
            }
            rest = tail;
        }
        self.pending.drain(..self.pending.len() - rest.len());
    }
}

/// Such as `GPRMC,` or `PUBX,`, which a `$` in other data is not followed by.
fn has_address(body: &[u8]) -> bool {
    let letters = body.iter().take_while(|b| b.is_ascii_uppercase() || b.is_ascii_digit()).count();
    letters >= 4 && body[0].is_ascii_uppercase() && body.get(letters) == Some(&b',')
}

pub fn checksum(body: &[u8]) -> u8 {
    body.iter().fold(0, |sum, byte| sum ^ byte)
}

fn hex_byte(high: u8, low: u8) -> Option<u8> {
    let digit = |byte| char::from(byte).to_digit(16);
    Some((digit(high)? << 4 | digit(low)?) as u8)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_endless_sentence_holds_no_memory() {
        let (mut framer, mut damaged) = (Framer::default(), 0);
        for bytes in [&b"$GPGGA,"[..]].into_iter().chain([&[b'1'; 100][..]; 100]) {
            framer.push(bytes, |sentence| damaged += u32::from(sentence.is_err()));
            assert!(framer.pending.len() <= MAX_SENTENCE_BYTES + 3);
        }
        assert_eq!(damaged, 1);
    }
}
