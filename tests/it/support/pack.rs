//! Archives, built entry by entry so that they can be as odd as real ones.

use std::io::{Cursor, Write};

use zip::write::SimpleFileOptions;

/// A name that ends in `*` is executable, and one that ends in `@` is a link to its content.
pub fn zip(entries: &[(&str, &str)]) -> Vec<u8> {
    let mut writer = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, content) in entries {
        let options = SimpleFileOptions::default().unix_permissions(if name.ends_with('*') { 0o755 } else { 0o644 });
        if let Some(name) = name.strip_suffix('@') {
            writer.add_symlink(name, content, options).unwrap();
        } else {
            writer.start_file(name.trim_end_matches('*'), options).unwrap();
            writer.write_all(content.as_bytes()).unwrap();
        }
    }
    writer.finish().unwrap().into_inner()
}

/// Swaps bytes for as many others, to make names that no zip writer would.
pub fn patched(mut bytes: Vec<u8>, from: &[u8], to: &[u8]) -> Vec<u8> {
    while let Some(at) = bytes.windows(from.len()).position(|window| window == from) {
        bytes[at..at + from.len()].copy_from_slice(to);
    }
    bytes
}

pub fn tar_gz(entries: &[(&str, &str)]) -> Vec<u8> {
    let mut builder = tar::Builder::new(flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast()));
    for (name, content) in entries {
        let (mut header, is_link) = (tar::Header::new_gnu(), name.ends_with('@'));
        let path = name.trim_end_matches(['*', '@']).as_bytes();
        header.as_old_mut().name[..path.len()].copy_from_slice(path);
        header.set_mode(if name.ends_with('*') { 0o755 } else { 0o644 });
        header.set_size(if is_link { 0 } else { content.len() as u64 });
        if is_link {
            header.set_entry_type(tar::EntryType::Symlink);
            header.set_link_name(content).unwrap();
        }
        header.set_cksum();
        builder.append(&header, if is_link { &[][..] } else { content.as_bytes() }).unwrap();
    }
    builder.into_inner().unwrap().finish().unwrap()
}
