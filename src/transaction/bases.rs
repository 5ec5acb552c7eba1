//! Installed text as its source gave it: the base of a three-way merge, once both sides have moved on.
//!
//! A pack is a version tag and a run of records: digest, length, bytes. Each is verified when read,
//! so damage can only turn a merge into a conflict.

use std::io::{self, BufReader, BufWriter, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock, PoisonError};

use super::{disk, sync};
use crate::base::content::NewFile;
use crate::base::privacy::Barred;
use crate::base::{Digest, HashMap, HashSet, limits};

pub(super) const BASES: &str = "bases";
const TAG: &[u8; 8] = b"DSKLPAK1";
/// A record begins with a digest of 32 bytes and a length of 4.
const RECORD_HEADER_BYTES: u64 = 36;

/// The packs that one run adds, in the folder `bases` below a given one. Each thread has its own, which
/// appears with its first record.
pub(super) struct Pack {
    folder: PathBuf,
    files: Vec<Mutex<Option<BufWriter<fs_err::File>>>>,
}

impl Pack {
    pub fn new(parent: &Path) -> Self {
        Self {
            folder: parent.join(BASES),
            files: (0..rayon::current_num_threads().min(4)).map(|_| Mutex::default()).collect(),
        }
    }

    /// Whether a file is small enough to be merged as text.
    pub fn takes(file: &NewFile) -> bool {
        file.size <= limits::TEXT_BYTES
    }

    pub fn add_file(&self, file: &NewFile) -> io::Result<()> {
        if Self::takes(file) { self.add(file.digest, &file.verified()?) } else { Ok(()) }
    }

    /// Adds a record, unless the bytes are not text.
    pub fn add(&self, digest: Digest, bytes: &[u8]) -> io::Result<()> {
        if bytes.contains(&0) {
            return Ok(());
        }
        let own = rayon::current_thread_index().unwrap_or(0) % self.files.len();
        let mut file = self.files[own].lock().unwrap_or_else(PoisonError::into_inner);
        let file = match &mut *file {
            Some(file) => file,
            none => {
                disk::create_folder(&self.folder)?;
                let path = self.folder.join(format!("{:016x}", getrandom::u64().map_err(io::Error::other)?));
                let file = none.insert(BufWriter::with_capacity(
                    512 << 10,
                    disk::create_file(&path, false, Barred::ALL_BUT_OWNER)?,
                ));
                file.write_all(TAG)?;
                file
            }
        };
        file.write_all(&digest.0)?;
        file.write_all(&(bytes.len() as u32).to_le_bytes())?;
        file.write_all(bytes)
    }

    /// Flushes and closes the packs, and returns their paths.
    pub fn finish(&self) -> io::Result<Vec<PathBuf>> {
        let files = self.files.iter().filter_map(|file| file.lock().unwrap_or_else(PoisonError::into_inner).take());
        files.map(|mut file| file.flush().map(|()| file.get_ref().path().to_owned())).collect()
    }
}

struct Index {
    packs: Vec<PathBuf>,
    /// The pack, offset and length of each record.
    records: HashMap<Digest, (usize, u64, u32)>,
}

impl Index {
    fn read_pack(&mut self, pack: usize) -> io::Result<()> {
        let mut file = BufReader::with_capacity(512, std::fs::File::open(&self.packs[pack])?);
        let mut tag = [0; TAG.len()];
        file.read_exact(&mut tag)?;
        if tag != *TAG {
            return Ok(());
        }
        let mut offset = TAG.len() as u64;
        loop {
            let mut digest = Digest::default();
            let mut length = [0; 4];
            file.read_exact(&mut digest.0)?;
            file.read_exact(&mut length)?;
            let length = u32::from_le_bytes(length);
            offset += RECORD_HEADER_BYTES;
            self.records.insert(digest, (pack, offset, length));
            offset += u64::from(length);
            file.seek_relative(length.into())?;
        }
    }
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
            for pack in 0..index.packs.len() {
                // Reading ends with an error at the end of a pack, or where it is damaged.
                let _ = index.read_pack(pack);
            }
            index
        })
    }

    /// The text that has this digest, if a pack holds it intact.
    pub fn get(&self, digest: Digest) -> Option<Vec<u8>> {
        let index = self.index();
        let &(pack, offset, length) = index.records.get(&digest)?;
        let mut file = std::fs::File::open(&index.packs[pack]).ok()?;
        let mut text = Vec::new();
        file.seek(SeekFrom::Start(offset)).ok()?;
        file.take(u64::from(length).min(limits::TEXT_BYTES)).read_to_end(&mut text).ok()?;
        (Digest::of(&text) == digest).then_some(text)
    }

    /// Rewrites all packs as one that holds only the `live` records.
    pub(super) fn compact(self, live: &HashSet<Digest>, scratch: &Path) -> io::Result<()> {
        disk::remove(&scratch.join(BASES))?;
        let pack = Pack::new(scratch);
        for &digest in live {
            if let Some(text) = self.get(digest) {
                pack.add(digest, &text)?;
            }
        }
        sync::all(&pack.finish()?)?;
        let old = &self.index().packs;
        adopt(scratch, &self.folder)?;
        old.iter().try_for_each(|old| disk::remove(old))
    }
}

/// Moves the packs that were written below `parent` to the folder of all packs.
pub(super) fn adopt(parent: &Path, folder: &Path) -> io::Result<()> {
    for pack in Bases::new(parent).packs() {
        disk::create_folder(folder)?;
        disk::rename(&pack, &folder.join(pack.file_name().unwrap_or_default()))?;
    }
    disk::remove(&parent.join(BASES))
}
