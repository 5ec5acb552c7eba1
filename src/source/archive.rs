//! Zip and tar.gz archives, told apart by their first bytes.
//!
//! Nothing is unpacked here: entries are listed, checked, and read on demand.

use std::cell::Cell;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;
use std::sync::Arc;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use zip::ZipArchive;

use super::index::{Index, Indexed};
use super::reopening::Reopening;
use super::spool::Spool;
use super::store::{Node, Store, refused};
use crate::base::ErrorKind;
use crate::base::content::{Blobs, Consumer};
use crate::base::privacy::{Barred, Privacy};
use crate::base::stamp::StatFingerprint;
use crate::base::{HashSet, Problem, Result, Text, limits, t};

/// The archive at `path`; `None` if the file is not one.
pub(super) fn open(path: &Path, fingerprint: StatFingerprint, scratch: &Path) -> Result<Option<Arc<dyn Store>>> {
    let mut file = Reopening::new(path)?;
    let packed = file.size;
    let mut magic = Vec::new();
    (&mut file).take(2).read_to_end(&mut magic)?;
    file.rewind()?;
    let (mut index, blobs) = match &magic[..] {
        b"PK" => zip(file, Budget { packed, unpacked: 0 })?,
        b"\x1f\x8b" => tar(file, Budget { packed, unpacked: 0 }, scratch)?,
        _ => return Ok(None),
    };
    index.drop_packers_privacy();
    let store = Indexed { index, blobs, fingerprint };
    // One link that escapes or loops refuses the whole archive.
    for (link, _) in store.index.links() {
        store.resolve(link, None)?;
    }
    Ok(Some(Arc::new(store)))
}

fn file_node(key: &str, mode: u32) -> Node {
    Node::File { key: key.into(), executable: mode & 0o100 != 0, privacy: Privacy::of_file(Barred::of_mode(mode)) }
}

fn damaged(error: impl ToString) -> Problem {
    Problem::new(
        ErrorKind::BadArchive,
        t!("the archive is damaged or unsupported", "压缩包已损坏或不受支持").because(&Text::raw(error)),
    )
    .hint(t!("download or pack it again, as a plain zip or tar.gz", "请重新下载，或重新打包为普通的 zip 或 tar.gz"))
}

/// Stops a bomb by the sizes that its entries declare, which reading then holds them to.
struct Budget {
    packed: u64,
    unpacked: u64,
}

impl Budget {
    fn spend(&mut self, name: &str, size: u64) -> Result<()> {
        self.unpacked = self.unpacked.saturating_add(size);
        let limit = self.packed.saturating_mul(limits::RATIO).clamp(limits::ANY_RATIO_BYTES, limits::UNPACKED_BYTES);
        if self.unpacked > limit { Err(limits::too_large(limit).within(name)) } else { Ok(()) }
    }
}

/// Names that are not UTF-8 come in the packer's code page, which for dsh's users is mostly GBK.
fn name_decoder(names: Vec<&[u8]>) -> impl Fn(&[u8]) -> String + use<> {
    let legacy: Vec<_> = names.into_iter().filter(|name| str::from_utf8(name).is_err()).collect();
    let encoding = (!legacy.is_empty()).then(|| {
        let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
        detector.feed(&legacy.join(&b'\n'), true);
        detector.guess(Some(b"cn"), Utf8Detection::Deny)
    });
    move |name| {
        let encoding = match encoding {
            Some(legacy) if str::from_utf8(name).is_err() => legacy,
            _ => encoding_rs::UTF_8,
        };
        encoding.decode_without_bom_handling(name).0.into_owned()
    }
}

fn zip(file: Reopening, mut budget: Budget) -> Result<(Index, Arc<dyn Blobs>)> {
    let archive = ZipArchive::new(file).map_err(damaged)?;
    let entries: Vec<_> =
        (0..archive.len()).map(|index| archive.by_index_data(index)).collect::<Result<_, _>>().map_err(damaged)?;
    let decode = name_decoder(entries.iter().map(|entry| entry.name_raw()).collect());
    let mut index = Index::default();
    for (position, entry) in entries.iter().enumerate() {
        let name = decode(entry.name_raw());
        let key = position.to_string();
        if entry.encrypted() {
            return Err(refused(&name, t!("it is encrypted", "已加密")));
        }
        budget.spend(&name, entry.size())?;
        let node = match entry.unix_mode().unwrap_or(0) {
            mode if name.ends_with(['/', '\\']) => {
                index.set_folder_mode(&name, mode);
                Node::Folder
            }
            mode if mode & 0o170_000 == 0o120_000 => Node::Link,
            mode => file_node(&key, mode),
        };
        index.add_untrusted(&name, node, &key)?;
    }
    let closed = archive.clone();
    let start = archive.central_directory_start();
    if let Some(name) = repeated_name(archive.into_inner(), start).map_err(damaged)? {
        return Err(refused(&decode(&name), t!("the name appears twice", "名称重复")));
    }
    Ok((index, Arc::new(Zip(closed))))
}

/// The zip crate keeps only one of two entries with the same name, so the directory is read again.
fn repeated_name(mut file: Reopening, directory: u64) -> io::Result<Option<Vec<u8>>> {
    file.seek(SeekFrom::Start(directory))?;
    let mut names = HashSet::default();
    let mut header = [0; 46];
    while file.read_exact(&mut header).is_ok() && header.starts_with(b"PK\x01\x02") {
        // These are the lengths of the three fields that follow the header.
        let [name, extra, comment] =
            [28, 30, 32].map(|at| usize::from(u16::from_le_bytes([header[at], header[at + 1]])));
        let mut bytes = vec![0; name + extra + comment];
        file.read_exact(&mut bytes)?;
        bytes.truncate(name);
        if !bytes.ends_with(b"/") && !names.insert(bytes.clone()) {
            return Ok(Some(bytes));
        }
    }
    Ok(None)
}

struct Zip(ZipArchive<Reopening>);

impl Blobs for Zip {
    fn read(&self, key: &str, consume: Consumer) -> io::Result<()> {
        let mut archive = self.0.clone();
        let position = key.parse().map_err(damaged)?;
        let mut entry = archive.by_index(position).map_err(damaged)?;
        let size = self.0.by_index_data(position).map_err(damaged)?.size();
        let mut declared = (&mut entry).take(size);
        consume(&mut declared)?;
        // Reading past the end is what checks the CRC.
        if declared.limit() == 0 && entry.read(&mut [0]).map_err(damaged)? > 0 {
            return Err(damaged("an entry is larger than it declares").into());
        }
        Ok(())
    }
}

/// What may stand between two entries of a tar: padding, a header, a long name, extended attributes.
const HEADER_BYTES: u64 = 256 << 10;

/// Fails once more than the allowance is read. The tar crate reads a long name whole, however long
/// it claims to be, so the allowance is set anew for each entry.
struct LimitedReader<'a, R> {
    inner: R,
    allowance: &'a Cell<u64>,
}

impl<R: Read> Read for LimitedReader<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.inner.read(buffer)?;
        let Some(left) = self.allowance.get().checked_sub(count as u64) else {
            return Err(io::Error::other("a header is too large"));
        };
        self.allowance.set(left);
        Ok(count)
    }
}

/// A compressed tar can only be read in order, so its files are spooled as they pass.
fn tar(file: Reopening, mut budget: Budget, scratch: &Path) -> Result<(Index, Arc<dyn Blobs>)> {
    let spool = Spool::new(scratch);
    let mut entries = Vec::new();
    let allowance = Cell::new(HEADER_BYTES);
    let stream = LimitedReader { inner: flate2::read::MultiGzDecoder::new(file), allowance: &allowance };
    for entry in tar::Archive::new(stream).entries().map_err(damaged)? {
        let mut entry = entry.map_err(damaged)?;
        let name = entry.path_bytes().into_owned();
        let kind = entry.header().entry_type();
        let key = entries.len().to_string();
        let target = entry.link_name_bytes().unwrap_or_default().into_owned();
        let size = entry.size().saturating_add((name.len() + target.len()) as u64);
        budget.spend(&String::from_utf8_lossy(&name), size)?;
        allowance.set(entry.size() + HEADER_BYTES);
        let mode = entry.header().mode().unwrap_or(0);
        let node = if kind.is_dir() {
            Node::Folder
        } else if kind.is_symlink() || kind.is_hard_link() {
            // A hard link names its target from the top of the archive.
            let depth = name.split(|&byte| byte == b'/').filter(|part| !matches!(*part, b"" | b".")).count();
            let up = "../".repeat(if kind.is_hard_link() { depth.saturating_sub(1) } else { 0 });
            spool.add(&key, &mut up.as_bytes().chain(&target[..]))?;
            Node::Link
        } else if kind.is_file() || kind.is_contiguous() || kind.is_gnu_sparse() {
            spool.add(&key, &mut entry).map_err(damaged)?;
            file_node(&key, mode)
        } else if kind.is_pax_global_extensions() {
            continue;
        } else {
            Node::Special
        };
        entries.push((name, node, key, mode));
        if entries.len() > limits::ENTRIES {
            break;
        }
    }
    let decode = name_decoder(entries.iter().map(|(name, ..)| &name[..]).collect());
    let mut index = Index::default();
    for (name, node, key, mode) in entries {
        let name = decode(&name);
        if matches!(node, Node::Folder) {
            index.set_folder_mode(&name, mode);
        }
        index.add_untrusted(&name, node, &key)?;
    }
    Ok((index, Arc::new(spool)))
}
