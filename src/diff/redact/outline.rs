//! One quick pass over a text, to skip the searches that could not find anything in it.

const SEPARATOR: u8 = 1;
const ESCAPE: u8 = 2;
const CAPITAL: u8 = 4;
const IN_BASE64: u8 = 8;

const CLASSES: [u8; 256] = {
    let (mut classes, mut byte) = ([0; 256], 0);
    while byte < 128 {
        classes[byte as usize] = match byte {
            b':' | b'=' | b' ' | b'<' | b',' => SEPARATOR,
            b'\\' | b'%' | b'&' => ESCAPE,
            b'A'..=b'Z' => CAPITAL | IN_BASE64,
            _ if super::layers::is_base64(byte) => IN_BASE64,
            _ => 0,
        };
        byte += 1;
    }
    classes
};

#[derive(Clone, Copy)]
pub struct TextSummary {
    classes: u8,
    /// The length of the longest run of characters from either base64 alphabet.
    pub longest_run: usize,
}

impl TextSummary {
    pub fn from_text(text: &str) -> Self {
        let (mut classes, mut run, mut longest_run) = (0, 0, 0);
        for class in text.bytes().map(|byte| CLASSES[usize::from(byte)]) {
            classes |= class;
            run = if class & IN_BASE64 == 0 { 0 } else { run + 1 };
            longest_run = longest_run.max(run);
        }
        Self { classes, longest_run }
    }

    /// Whether anything could stand between a name and its value.
    pub fn has_separator(self) -> bool {
        self.classes & SEPARATOR != 0
    }

    pub fn has_escape(self) -> bool {
        self.classes & ESCAPE != 0
    }

    pub fn has_capital(self) -> bool {
        self.classes & CAPITAL != 0
    }
}
