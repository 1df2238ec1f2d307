//! Follows the quotes on a line, since a quote that closes one text looks like one that opens another.

/// Which quotes are open at a position in a text. The position only moves forward, so the text is read once.
#[derive(Clone, Copy, Default)]
pub struct Quotes {
    at: usize,
    backslashes: u32,
    /// Bit `n` is set while a double quote with `n` backslashes before it is open.
    double: u32,
    single: bool,
    has_escaped_break: bool,
}

impl Quotes {
    pub fn advance(&mut self, text: &str, to: usize) {
        let bytes = text.as_bytes();
        let is_letter = |at: usize| bytes.get(at).is_some_and(u8::is_ascii_alphanumeric);
        for (at, byte) in bytes.iter().enumerate().take(to).skip(self.at) {
            let backslashes = std::mem::take(&mut self.backslashes);
            match byte {
                b'\\' => self.backslashes = backslashes.saturating_add(1),
                b'\n' => *self = Self::default(),
                b'n' if backslashes > 0 => {
                    // The line ends for the quotes that are escaped at least as deeply.
                    self.double &= bit(backslashes) - 1;
                    (self.single, self.has_escaped_break) = (false, true);
                }
                b'"' => {
                    // Once a level of escapes is undone, counting is not enough: `"grep "a" f"`.
                    let before = at.checked_sub(backslashes as usize + 1);
                    let starts_word =
                        before.is_some_and(|at| bytes[at] == b' ') && is_letter(at + 1);
                    let ends_word = before.is_some_and(is_letter) && !is_letter(at + 1);
                    let own = bit(backslashes);
                    let opens = starts_word || (!ends_word && self.double & own == 0);
                    // Closing a quote also closes the quotes inside it.
                    self.double = self.double & (own - 1) | if opens { own } else { 0 };
                }
                // A single quote between two letters is an apostrophe.
                b'\'' if !(at > 0 && is_letter(at - 1) && is_letter(at + 1)) => self.single ^= true,
                _ => {}
            }
        }
        self.at = self.at.max(to);
    }

    /// `quote` includes its backslashes.
    pub fn is_open(self, quote: &str) -> bool {
        match quote.strip_suffix('"') {
            Some(escapes) => {
                self.double & bit(u32::try_from(escapes.len()).unwrap_or(u32::MAX)) != 0
            }
            None => self.single,
        }
    }

    /// Whether `\n` stands for a line break here, as it does in JSON and for `printf`.
    pub fn has_escapes(self) -> bool {
        self.double != 0 || self.single || self.has_escaped_break
    }
}

fn bit(backslashes: u32) -> u32 {
    1 << backslashes.min(u32::BITS - 1)
}
