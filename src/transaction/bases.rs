//! Installed text as its source gave it: the base of a three-way merge, once both sides have moved on.
//!
//! A pack is a version tag and a run of records: digest, length, bytes. Each is verified when read,
//! so damage can only turn a merge into a conflict.

use std::io::{self, BufReader, BufWriter, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock, PoisonError};

use super::disk;
use crate::base::content::NewFile;
use crate::base::{Digest, HashMap, HashSet, limits};

pub(super) const BASES: &str = "bases";
const TAG: &[u8; 8] = b"DSKLPAK1";

/// The pack that one run adds. Its file appears with the first record.
pub(super) struct Pack {
    path: PathBuf,
    file: Mutex<Option<BufWriter<fs_err::File>>>,
}

impl Pack {
    pub fn new(folder: &Path) -> Self {
        Self { path: folder.join(BASES), file: Mutex::default() }
    }

    pub fn takes(file: &NewFile) -> bool {
        file.size <= limits::TEXT_BYTES
    }

    pub fn add(&self, digest: Digest, bytes: &[u8]) -> io::Result<()> {
        if str::from_utf8(bytes).is_err() {
            return Ok(());
        }
        let mut file = self.file.lock().unwrap_or_else(PoisonError::into_inner);
        let file = match &mut *file {
            Some(file) => file,
            none => {
                let file = none.insert(BufWriter::with_capacity(256 << 10, disk::create_file(&self.path, false)?));
                file.write_all(TAG)?;
                file
            }
        };
        [&digest.0[..], &(bytes.len() as u32).to_le_bytes(), bytes].iter().try_for_each(|part| file.write_all(part))
    }

    /// The pack's path, if anything was added.
    pub fn finish(&self) -> io::Result<Option<PathBuf>> {
        let file = self.file.lock().unwrap_or_else(PoisonError::into_inner).take();
        file.map(|mut file| file.flush().map(|()| self.path.clone())).transpose()
    }
}

struct Index {
    packs: Vec<PathBuf>,
    /// The pack, offset and length of each record.
    records: HashMap<Digest, (usize, u64, u32)>,
}

/// All packs, indexed when first asked.
pub(crate) struct Bases {
    folder: PathBuf,
    index: OnceLock<Index>,
}

impl Bases {
    pub fn new(state: &Path) -> Self {
        Self { folder: state.join(BASES), index: OnceLock::new() }
    }

    pub(super) fn packs(&self) -> Vec<PathBuf> {
        std::fs::read_dir(&self.folder).into_iter().flatten().flatten().map(|entry| entry.path()).collect()
    }

    fn index(&self) -> &Index {
        self.index.get_or_init(|| {
            let mut index = Index { packs: self.packs(), records: HashMap::default() };
            for (number, pack) in index.packs.iter().enumerate() {
                let _end: io::Result<()> = (|| {
                    let (mut file, mut tag) = (BufReader::with_capacity(512, std::fs::File::open(pack)?), [0; 8]);
                    let (mut offset, mut digest, mut length) = (TAG.len() as u64, [0; 32], [0; 4]);
                    file.read_exact(&mut tag)?;
                    while tag == *TAG
                        && file.read_exact(&mut digest).and_then(|()| file.read_exact(&mut length)).is_ok()
                    {
                        let length = u32::from_le_bytes(length);
                        index.records.insert(Digest(digest), (number, offset + 36, length));
                        offset += 36 + u64::from(length);
                        file.seek_relative(length.into())?;
                    }
                    Ok(())
                })();
            }
            index
        })
    }

    pub fn get(&self, digest: Digest) -> Option<String> {
        let index = self.index();
        let &(pack, offset, length) = index.records.get(&digest)?;
        let (mut file, mut text) = (std::fs::File::open(&index.packs[pack]).ok()?, String::new());
        file.seek(SeekFrom::Start(offset)).ok()?;
        file.take(u64::from(length).min(limits::TEXT_BYTES)).read_to_string(&mut text).ok()?;
        (Digest::of(&text) == digest).then_some(text)
    }

    /// Rewrites all packs as one that holds only the `live` records.
    pub(super) fn compact(self, live: &HashSet<Digest>, scratch: &Path) -> io::Result<()> {
        disk::remove(&scratch.join(BASES))?;
        let pack = Pack::new(scratch);
        live.iter()
            .filter_map(|&digest| Some((digest, self.get(digest)?)))
            .try_for_each(|(digest, text)| pack.add(digest, text.as_bytes()))?;
        if let Some(path) = pack.finish()? {
            super::sync::all(std::slice::from_ref(&path))?;
            adopt(&path, &self.folder)?;
        }
        self.index().packs.iter().try_for_each(|old| disk::remove(old))
    }
}

/// Moves a finished pack into the folder of packs.
pub(super) fn adopt(pack: &Path, folder: &Path) -> io::Result<()> {
    disk::create_folder(folder)?;
    disk::rename(pack, &folder.join(format!("{:016x}", getrandom::u64().map_err(io::Error::other)?)))
}
