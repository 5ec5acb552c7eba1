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

    pub fn takes(file: &NewFile) -> bool {
        file.size <= limits::TEXT_BYTES
    }

    pub fn add_file(&self, file: &NewFile) -> io::Result<()> {
        if Self::takes(file) { self.add(file.digest, &file.verified()?) } else { Ok(()) }
    }

    pub fn add(&self, digest: Digest, bytes: &[u8]) -> io::Result<()> {
        if str::from_utf8(bytes).is_err() {
            return Ok(());
        }
        let own = rayon::current_thread_index().unwrap_or(0) % self.files.len();
        let mut file = self.files[own].lock().unwrap_or_else(PoisonError::into_inner);
        let file = match &mut *file {
            Some(file) => file,
            none => {
                disk::create_folder(&self.folder)?;
                let path = self.folder.join(format!("{:016x}", getrandom::u64().map_err(io::Error::other)?));
                let file = none.insert(BufWriter::with_capacity(512 << 10, disk::create_file(&path, false)?));
                file.write_all(TAG)?;
                file
            }
        };
        [&digest.0[..], &(bytes.len() as u32).to_le_bytes(), bytes].iter().try_for_each(|part| file.write_all(part))
    }

    /// The paths of the packs.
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
        super::sync::all(&pack.finish()?)?;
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
