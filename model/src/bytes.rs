//! Looks at short texts a word at a time. For a key, a call into the C library costs more than the work.

/// `a == b`
#[inline(always)]
pub fn same(a: &[u8], b: &[u8]) -> bool {
    #[inline(always)]
    fn same_ends<const N: usize>(a: &[u8], b: &[u8]) -> bool {
        a.first_chunk::<N>() == b.first_chunk() && a.last_chunk::<N>() == b.last_chunk()
    }
    a.len() == b.len()
        && match a.len() {
            2..4 => same_ends::<2>(a, b),
            4..8 => same_ends::<4>(a, b),
            8..=16 => same_ends::<8>(a, b),
            _ => a == b,
        }
}

/// How many bytes come before the first that a JSON string must escape.
#[inline(always)]
pub fn until_escape(bytes: &[u8]) -> usize {
    let each = |byte: u8| u64::from_ne_bytes([byte; 8]);
    // Marks the first byte below the limit, and maybe later ones.
    let below = |word: u64, limit: u8| word.wrapping_sub(each(limit)) & !word & each(0x80);
    let (words, rest) = bytes.as_chunks();
    for (at, &word) in words.iter().enumerate() {
        let word = u64::from_le_bytes(word);
        let marks = below(word, b' ') | below(word ^ each(b'"'), 1) | below(word ^ each(b'\\'), 1);
        if marks != 0 {
            return 8 * at + marks.trailing_zeros() as usize / 8;
        }
    }
    8 * words.len() + rest.iter().position(|&byte| must_escape(byte)).unwrap_or(rest.len())
}

#[inline]
fn must_escape(byte: u8) -> bool {
    matches!(byte, ..b' ' | b'"' | b'\\')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_byte_at_any_place_is_seen() {
        for length in 1..40 {
            let plain = vec![b'a'; length];
            for (place, byte) in (0..length).flat_map(|place| (0..=u8::MAX).map(move |byte| (place, byte))) {
                let mut other = plain.clone();
                other[place] = byte;
                assert_eq!(same(&plain, &other), byte == b'a');
                assert_eq!(until_escape(&other), if must_escape(byte) { place } else { length });
            }
            assert!(!same(&plain, &plain[1..]));
        }
    }
}
