//! Reads the escapes of JSON, string literals, URLs and HTML, without being told which a text uses.
//!
//! A position may have several readings: `%2B` is a percent sign, and also a plus. Keeping them
//! all is what finds a secret that itself holds something like an escape.

use html_escape::NAMED_ENTITIES;

/// Enough for a URL in JSON in JSON. Each layer multiplies the work at a run of backslashes.
const LAYERS: u8 = 3;
/// Of an entity's name or number. HTML's longest name has 31 letters.
const MAX_ENTITY_LENGTH: usize = 32;

/// Hears of one reading, and of the offset after it. The code is a character, a byte of UTF-8 or
/// half of a surrogate pair, since escapes stand for any of those.
type Found<'a> = &'a mut dyn FnMut(u32, usize);

#[derive(Clone, Copy)]
pub(super) enum Encoding {
    /// UTF-8, or anything else that extends ASCII.
    Bytes,
    Utf16Le,
    Utf16Be,
}

impl Encoding {
    pub fn write(self, text: &str, out: &mut Vec<u8>) {
        match self {
            Self::Bytes => out.extend(text.as_bytes()),
            Self::Utf16Le => out.extend(text.encode_utf16().flat_map(u16::to_le_bytes)),
            Self::Utf16Be => out.extend(text.encode_utf16().flat_map(u16::to_be_bytes)),
        }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Text<'a> {
    pub bytes: &'a [u8],
    pub encoding: Encoding,
}

impl Text<'_> {
    /// Every reading of what starts at `at`, some more than once. The work has a fixed bound.
    pub fn readings(&self, at: usize, found: Found<'_>) {
        match self.unit(at) {
            Some((unit, _)) if may_start_escape(unit) => self.read(at, LAYERS, found),
            Some((unit, next)) => found(unit, next),
            None => {}
        }
    }

    pub fn unit(&self, at: usize) -> Option<(u32, usize)> {
        let pair = || self.bytes.get(at..)?.first_chunk().copied();
        Some(match self.encoding {
            Encoding::Bytes => ((*self.bytes.get(at)?).into(), at + 1),
            Encoding::Utf16Le => (u16::from_le_bytes(pair()?).into(), at + 2),
            Encoding::Utf16Be => (u16::from_be_bytes(pair()?).into(), at + 2),
        })
    }

    fn read(&self, at: usize, layers: u8, found: Found<'_>) {
        let Some(outer) = layers.checked_sub(1) else {
            return self.unit(at).into_iter().for_each(|(unit, next)| found(unit, next));
        };
        self.read(at, outer, &mut |code, next| {
            found(code, next);
            match char::from_u32(code) {
                Some('\\') => self.after_backslash(next, outer, found),
                Some('%') => self.after_percent(next, found),
                Some('&') => self.after_ampersand(next, outer, found),
                Some('+') => found(' '.into(), next),
                // UTF-8 for one of the first 256 characters.
                Some('\u{c2}' | '\u{c3}') => {
                    if let Some((low @ 0x80..0xc0, end)) = self.unit(next) {
                        found((code & 3) << 6 | low & 0x3f, end);
                    }
                }
                _ => {}
            }
        });
    }

    /// An `outer` layer may have escaped this escape's punctuation, but not its letters or digits.
    fn after_backslash(&self, at: usize, outer: u8, found: Found<'_>) {
        self.read(at, outer, &mut |code, next| match char::from_u32(code) {
            Some('x') => self.hex(next, 2, found),
            Some('u') => self.hex(next, 4, found),
            Some('U') => self.hex(next, 8, found),
            Some('b') => found(0x08, next),
            Some('f') => found(0x0c, next),
            Some('n') => found('\n'.into(), next),
            Some('r') => found('\r'.into(), next),
            Some('t') => found('\t'.into(), next),
            Some(sign) if sign.is_ascii_punctuation() => found(code, next),
            _ => {}
        });
    }

    fn after_percent(&self, at: usize, found: Found<'_>) {
        match self.ascii(at) {
            Some((b'u', next)) => self.hex(next, 4, found),
            _ => self.hex(at, 2, found),
        }
    }

    fn after_ampersand(&self, at: usize, outer: u8, found: Found<'_>) {
        let mut close = |code: Option<u32>, end| {
            let Some(code) = code else { return };
            // Browsers forgive a missing semicolon.
            found(code, end);
            self.sign(';', end, outer, &mut |_, next| found(code, next));
        };
        let mut buffer = [0; MAX_ENTITY_LENGTH];
        let (name, end) = self.word(at, &mut buffer);
        close(named(name), end);
        self.sign('#', at, outer, &mut |_, next| {
            let (number, end) = self.word(next, &mut buffer);
            close(numbered(number), end);
        });
    }

    fn sign(&self, sign: char, at: usize, layers: u8, found: Found<'_>) {
        self.read(at, layers, &mut |code, next| {
            if code == u32::from(sign) {
                found(code, next);
            }
        });
    }

    fn hex(&self, at: usize, digits: usize, found: Found<'_>) {
        let number = (0..digits).try_fold((0, at), |(number, at), _| {
            let (digit, next) = self.ascii(at)?;
            Some((number << 4 | char::from(digit).to_digit(16)?, next))
        });
        if let Some((number, next)) = number {
            found(number, next);
        }
    }

    fn word<'b>(&self, mut at: usize, buffer: &'b mut [u8]) -> (&'b [u8], usize) {
        let mut length = 0;
        while let Some((letter, next)) = self.ascii(at)
            && letter.is_ascii_alphanumeric()
            && length < buffer.len()
        {
            buffer[length] = letter;
            (length, at) = (length + 1, next);
        }
        (&buffer[..length], at)
    }

    fn ascii(&self, at: usize) -> Option<(u8, usize)> {
        let (unit, next) = self.unit(at)?;
        Some((u8::try_from(unit).ok().filter(u8::is_ascii)?, next))
    }
}

/// Any other unit has one reading: itself.
pub(super) fn may_start_escape(unit: u32) -> bool {
    matches!(u8::try_from(unit), Ok(b'\\' | b'%' | b'&' | b'+' | 0xc2 | 0xc3))
}

fn named(name: &[u8]) -> Option<u32> {
    let index = NAMED_ENTITIES.binary_search_by_key(&name, |entity| entity.0).ok()?;
    NAMED_ENTITIES[index].1.chars().next().map(u32::from)
}

fn numbered(number: &[u8]) -> Option<u32> {
    match number {
        [b'x' | b'X', digits @ ..] => u32::from_str_radix(str::from_utf8(digits).ok()?, 16).ok(),
        digits => str::from_utf8(digits).ok()?.parse().ok(),
    }
}
