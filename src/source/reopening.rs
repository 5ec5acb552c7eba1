//! An archive's file, whose clones open it afresh, so that a thousand idle archives hold no descriptor.

use std::cell::RefCell;
use std::io::{self, BufReader, Cursor, Read, Seek, SeekFrom};
use std::path::Path;
use std::sync::Arc;

pub(super) struct Reopening {
    path: Arc<Path>,
    pub size: u64,
    file: Option<Box<dyn ReadSeek>>,
}

trait ReadSeek: Read + Seek + Send + Sync {}

impl<T: Read + Seek + Send + Sync> ReadSeek for T {}

/// An archive up to this size is read whole, and each thread keeps its last one for the next entry.
const SMALL_BYTES: u64 = 256 << 10;

type LoadedArchive = (Arc<Path>, Arc<[u8]>);

thread_local!(static LAST: RefCell<Option<LoadedArchive>> = const { RefCell::new(None) });

impl Clone for Reopening {
    fn clone(&self) -> Self {
        Self { path: self.path.clone(), size: self.size, file: None }
    }
}

impl Reopening {
    pub fn new(path: &Path) -> io::Result<Self> {
        Ok(Self { path: path.into(), size: fs_err::metadata(path)?.len(), file: None })
    }

    fn open(&self) -> io::Result<Box<dyn ReadSeek>> {
        if self.size > SMALL_BYTES {
            return Ok(Box::new(BufReader::new(fs_err::File::open(&*self.path)?)));
        }
        LAST.with_borrow_mut(|last| {
            // The paths are compared by pointer, since an archive that is opened anew may have changed.
            let (_, bytes) = match last.take().filter(|(path, _)| Arc::ptr_eq(path, &self.path)) {
                Some(whole) => last.insert(whole),
                None => last.insert((self.path.clone(), fs_err::read(&*self.path)?.into())),
            };
            Ok(Box::new(Cursor::new(bytes.clone())) as _)
        })
    }

    fn file(&mut self) -> io::Result<&mut Box<dyn ReadSeek>> {
        let file = match self.file.take() {
            Some(file) => file,
            None => self.open()?,
        };
        Ok(self.file.insert(file))
    }
}

impl Read for Reopening {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.file()?.read(buffer)
    }
}

impl Seek for Reopening {
    fn seek(&mut self, position: SeekFrom) -> io::Result<u64> {
        self.file()?.seek(position)
    }

    fn stream_position(&mut self) -> io::Result<u64> {
        self.file()?.stream_position()
    }
}
