//! Undoes one level of escaping, so that a secret is found however it was escaped.

use std::ops::Range;

/// A text with one level of one kind of escapes undone.
pub struct Unescaped {
    pub text: String,
    /// For each escape, where it ends here and where it ends in the original.
    ends: Vec<(usize, usize)>,
}

/// Reads the escape at the start of a text: the character that it stands for, and its length.
type Decoder = fn(&str) -> Option<(char, usize)>;

impl Unescaped {
    /// `None` if the text has no escapes.
    pub fn from_text(text: &str) -> Option<Self> {
        let kinds: [(char, Decoder); 3] = [('\\', backslash), ('%', percent), ('&', entity)];
        kinds.into_iter().find_map(|(start, decode)| Self::with(text, start, decode))
    }

    fn with(original: &str, start: char, decode: Decoder) -> Option<Self> {
        let (mut text, mut ends, mut done) = (String::new(), Vec::new(), 0);
        for (at, _) in original.match_indices(start) {
            if at >= done
                && let Some((character, length)) = decode(&original[at..])
            {
                text.push_str(&original[done..at]);
                text.push(character);
                done = at + length;
                ends.push((text.len(), done));
            }
        }
        (!ends.is_empty()).then(|| Self { text: text + &original[done..], ends })
    }

    pub fn in_original(&self, part: Range<usize>) -> Range<usize> {
        let place = |at: usize| {
            let earlier = &self.ends[..self.ends.partition_point(|(end, _)| *end <= at)];
            earlier.last().map_or(at, |(here, there)| there + at - here)
        };
        place(part.start)..place(part.end)
    }
}

fn hex_at(text: &str, digits: Range<usize>) -> Option<u32> {
    u32::from_str_radix(text.get(digits)?, 16).ok()
}

fn backslash(text: &str) -> Option<(char, usize)> {
    match text.as_bytes().get(1)? {
        b'n' => Some(('\n', 2)),
        b'r' => Some(('\r', 2)),
        b't' => Some(('\t', 2)),
        b'b' => Some(('\u{8}', 2)),
        b'f' => Some(('\u{c}', 2)),
        b'x' => Some((char::from_u32(hex_at(text, 2..4)?)?, 4)),
        b'U' => Some((char::from_u32(hex_at(text, 2..10)?)?, 10)),
        b'u' => {
            let units = [2..6, 8..12].map(|digits| u16::try_from(hex_at(text, digits)?).ok());
            let character =
                char::decode_utf16(units.into_iter().map_while(|unit| unit)).next()?.ok()?;
            Some((character, 6 * character.len_utf16()))
        }
        byte => byte.is_ascii_punctuation().then_some((char::from(*byte), 2)),
    }
}

fn percent(text: &str) -> Option<(char, usize)> {
    let first = u8::try_from(hex_at(text, 1..3)?).ok()?;
    let length = 3 * first.leading_ones().max(1) as usize;
    let decoded = percent_encoding::percent_decode_str(text.get(..length)?).decode_utf8().ok()?;
    Some((decoded.chars().next()?, length)).filter(|_| decoded.chars().count() == 1)
}

fn entity(text: &str) -> Option<(char, usize)> {
    let end = text.bytes().take(10).position(|byte| byte == b';')?;
    let character = match &text[1..end] {
        "amp" => '&',
        "lt" => '<',
        "gt" => '>',
        "quot" => '"',
        "apos" => '\'',
        name if name.starts_with("#x") => char::from_u32(hex_at(text, 3..end)?)?,
        name => char::from_u32(name.strip_prefix('#')?.parse().ok()?)?,
    };
    Some((character, end + 1))
}
