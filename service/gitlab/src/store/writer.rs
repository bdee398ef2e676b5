//! Writes an object of any size, which appears whole or not at all.
//!
//! S3 takes parts of 5 MiB or more. A part is gathered in a temporary file, so a slow sender holds
//! almost no memory, and is in memory only while the store takes it.

use std::io::Result;

use object_store::path::Path;
use object_store::{MultipartUpload, ObjectStoreExt, PutPayload};
use tokio::fs::File;
use tokio::io::{AsyncReadExt, AsyncSeekExt, AsyncWriteExt};

use super::Store;

const PART_BYTES: usize = 8 << 20;
pub(super) const PARTS_IN_MEMORY: usize = 6;
const BUFFER_BYTES: usize = 64 << 10;

pub struct Writer {
    store: Store,
    pub(super) path: Path,
    size: u64,
    /// The present part is the first `spooled` bytes of `spool`, and then `buffer`.
    spool: Option<File>,
    spooled: usize,
    buffer: Vec<u8>,
    upload: Option<Box<dyn MultipartUpload>>,
}

impl Writer {
    pub(super) fn new(store: &Store, path: Path) -> Self {
        let (store, buffer) = (store.clone(), Vec::new());
        Self { store, path, size: 0, spool: None, spooled: 0, buffer, upload: None }
    }

    pub fn size(&self) -> u64 {
        self.size
    }

    /// All that was written, unless that is more than 64 KiB.
    pub fn if_small(&self) -> Option<&[u8]> {
        (self.size == self.buffer.len() as u64).then_some(&self.buffer)
    }

    pub async fn write(&mut self, mut bytes: &[u8]) -> Result<()> {
        self.size += bytes.len() as u64;
        while !bytes.is_empty() {
            if self.buffer.len() == BUFFER_BYTES {
                self.empty_buffer().await?;
            }
            let (now, later) = bytes.split_at(bytes.len().min(BUFFER_BYTES - self.buffer.len()));
            self.buffer.extend_from_slice(now);
            bytes = later;
        }
        Ok(())
    }

    /// All parts but the last have the same size, which some stores insist on.
    async fn empty_buffer(&mut self) -> Result<()> {
        if self.spooled + self.buffer.len() < PART_BYTES {
            let spool = match &mut self.spool {
                Some(spool) => spool,
                none => none.insert(File::from_std(tempfile::tempfile()?)),
            };
            spool.write_all(&self.buffer).await?;
            self.spooled += self.buffer.len();
            self.buffer.clear();
            return Ok(());
        }
        if self.upload.is_none() {
            self.upload = Some(self.store.objects.put_multipart(&self.path).await?);
        }
        self.send_part().await
    }

    /// With no upload in parts under way, the part is the whole object.
    async fn send_part(&mut self) -> Result<()> {
        let _room = match self.spooled {
            0 => None,
            _ => self.store.parts_in_memory.acquire().await.ok(),
        };
        let mut part = Vec::with_capacity(self.spooled + self.buffer.len());
        if let Some(spool) = &mut self.spool {
            spool.flush().await?;
            spool.rewind().await?;
            spool.set_max_buf_size(4 * BUFFER_BYTES);
            part.resize(std::mem::take(&mut self.spooled), 0);
            spool.read_exact(&mut part).await?;
            spool.rewind().await?;
        }
        part.append(&mut self.buffer);
        match &mut self.upload {
            Some(upload) => upload.put_part(PutPayload::from(part)).await?,
            None => drop(self.store.objects.put(&self.path, part.into()).await?),
        }
        Ok(())
    }

    pub(super) async fn finish(mut self) -> Result<()> {
        self.send_part().await?;
        if let Some(upload) = &mut self.upload {
            upload.complete().await?;
        }
        self.upload = None;
        Ok(())
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        // S3 would keep the parts, and charge for them.
        if let Some(mut upload) = self.upload.take() {
            tokio::spawn(async move { upload.abort().await });
        }
    }
}
