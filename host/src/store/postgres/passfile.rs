//! `~/.pgpass`, whose lines are `host:port:database:user:password`.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

/// Empty if libpq would pass the file over.
pub(super) fn read(path: &Path) -> Vec<u8> {
    if fs::metadata(path).is_ok_and(|it| !it.is_file() || it.permissions().mode() & 0o077 != 0) {
        let path = path.display();
        tracing::warn!("{path} is ignored: a password file is a plain file with mode 0600");
        return Vec::new();
    }
    fs::read(path).unwrap_or_default()
}

/// The password on the first line that fits.
pub(super) fn find(file: &[u8], wanted: [&str; 4]) -> Option<Vec<u8>> {
    let mut lines = file.split(|byte| *byte == b'\n').filter(|line| !line.starts_with(b"#"));
    lines.find_map(|line| {
        let mut rest = line.strip_suffix(b"\r").unwrap_or(line);
        for wanted in wanted {
            let (found, after) = field(rest);
            if !rest.starts_with(b"*:") && found != wanted.as_bytes() {
                return None;
            }
            rest = after?;
        }
        Some(field(rest).0)
    })
}

/// The first field without its escapes, and what follows its colon.
fn field(text: &[u8]) -> (Vec<u8>, Option<&[u8]>) {
    let (mut field, mut bytes) = (Vec::new(), text.iter());
    while let Some(byte) = bytes.next() {
        match byte {
            b':' => return (field, Some(bytes.as_slice())),
            b'\\' => field.push(*bytes.next().unwrap_or(byte)),
            _ => field.push(*byte),
        }
    }
    (field, None)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_line_that_fits_gives_the_password() {
        for (file, expected) in [
            ("\\:\\:1:5432:shop:ada:one", Some("one")),
            ("#*:*:*:*:no\n*:*:*:bob:no\r\n*:*:shop:*:one\r\n*:*:*:*:two", Some("one")),
            ("*:*:*:*:a\\:b\\\\c :ignored", Some("a:b\\c ")),
            ("\\*:*:*:*:no\n*:543:*:*:no\n*:*:*:ada", None),
        ] {
            let found = find(file.as_bytes(), ["::1", "5432", "shop", "ada"]);
            assert_eq!(found.as_deref(), expected.map(str::as_bytes), "{file}");
        }
    }
}
