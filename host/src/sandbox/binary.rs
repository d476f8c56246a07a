//! The outline of a module or a component, for rewriting one without decoding its code.

use anyhow::Result;
use wasm_encoder::RawSection;
use wasmparser::BinaryReader;

/// The magic number and the version.
const HEADER_BYTES: usize = 8;

pub(super) fn sections(wasm: &[u8]) -> Result<Vec<RawSection<'_>>> {
    let mut reader = BinaryReader::new(wasm, 0);
    reader.read_bytes(HEADER_BYTES)?;
    let mut sections = Vec::new();
    while !reader.eof() {
        let (id, size) = (reader.read_u8()?, reader.read_var_u32()?);
        sections.push(RawSection { id, data: reader.read_bytes(size as usize)? });
    }
    Ok(sections)
}

pub(super) fn reader<'a>(section: &RawSection<'a>) -> BinaryReader<'a> {
    BinaryReader::new(section.data, 0)
}
