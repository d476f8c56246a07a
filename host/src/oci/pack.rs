//! Files in one layer: a tar archive that is not compressed, and is never written to a folder.

use bytes::Bytes;
use tar::{Archive, Builder, EntryType, Header};

use crate::bundle;

/// Room for each file's header, long path and padding.
pub(super) const MAX_OVERHEAD_BYTES: u64 = bundle::MAX_FILES as u64 * (8 << 10);

/// The same files always give the same bytes.
pub(super) fn pack(files: &[(&String, &Bytes)]) -> std::io::Result<Bytes> {
    let mut archive = Builder::new(Vec::new());
    for (path, bytes) in files {
        let mut header = Header::new_gnu();
        header.set_entry_type(EntryType::Regular);
        header.set_mode(0o644);
        header.set_size(bytes.len() as u64);
        archive.append_data(&mut header, path, &bytes[..])?;
    }
    Ok(archive.into_inner()?.into())
}

/// Each file is a slice of `pack`, so none can be larger than what was fetched.
pub(super) fn unpack(pack: &Bytes) -> Result<Vec<(String, Bytes)>, String> {
    const DAMAGED: &str = "its archive is damaged";
    let mut archive = Archive::new(&pack[..]);
    // One more than may be there, for the caller to find.
    let entries = archive.entries().map_err(|_| DAMAGED)?.take(bundle::MAX_FILES + 1);
    let files = entries.map(|entry| {
        let entry = entry.map_err(|_| DAMAGED)?;
        if entry.header().entry_type() != EntryType::Regular {
            return Err("its archive holds something other than a plain file");
        }
        let path = String::from_utf8(entry.path_bytes().into_owned()).map_err(|_| DAMAGED)?;
        let rest = pack.get(entry.raw_file_position() as usize..);
        let bytes = rest.and_then(|rest| rest.get(..entry.size() as usize)).ok_or(DAMAGED)?;
        Ok((path, pack.slice_ref(bytes)))
    });
    Ok(files.collect::<Result<_, _>>()?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn files_come_back_as_they_were_and_a_cut_archive_is_refused() {
        let files = vec![
            ("a/__init__.py".to_owned(), Bytes::new()),
            (format!("{}a b.md", "参考/".repeat(40)), Bytes::from(vec![7; 1000])),
        ];
        let packed = pack(&files.iter().map(|(path, it)| (path, it)).collect::<Vec<_>>()).unwrap();
        assert_eq!(unpack(&packed), Ok(files));
        assert_eq!(unpack(&packed.slice(..2500)).unwrap_err(), "its archive is damaged");
    }
}
