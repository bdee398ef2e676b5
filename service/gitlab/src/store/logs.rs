//! A log that grows is a chain of chunks, each named by its first byte and never changed.
//!
//! Creating a chunk fails if it exists, so two copies cannot both append at one place. To find the
//! end, a copy follows the chain from where it last saw it, or from `log.mark`, which is moved up
//! every few chunks. So neither appending nor following costs more as the log grows. Once the job has
//! ended, the chunks are merged into `log.txt`.

use std::collections::HashMap;
use std::io::{Error, Result};
use std::ops::Range;

use axum::body::Bytes;
use futures_util::{StreamExt, TryStreamExt, stream};
use object_store::path::Path;
use parking_lot::Mutex;
use tokio::sync::Semaphore;

use super::{ByteStream, READS_AT_ONCE, Store, Writer, within};

const CHUNKS: &str = "chunks";
const MERGED: &str = "log.txt";
const MARK: &str = "log.mark";
/// The runner was told to send the log again. What is stored stays until it does.
const RESEND: &str = "log.resend";
const CHUNKS_PER_MARK: usize = 16;
const MERGES_AT_ONCE: usize = 4;

pub struct Logs {
    store: Store,
    /// By folder.
    last_seen: Mutex<HashMap<Path, Place>>,
    merges: Semaphore,
}

/// Where a chunk ends.
#[derive(Clone, Copy, Default)]
struct Place {
    offset: u64,
    chunks_since_mark: usize,
}

impl Place {
    fn after(self, bytes: u64) -> Self {
        Self { offset: self.offset + bytes, chunks_since_mark: self.chunks_since_mark + 1 }
    }
}

/// Each has the log's length.
pub enum Appended {
    Stored(u64),
    NotAtEnd(u64),
}

fn chunk(folder: &Path, offset: u64) -> Path {
    within(folder, format_args!("{CHUNKS}/{offset:012}"))
}

impl Logs {
    pub fn new(store: Store) -> Self {
        Self { store, last_seen: Mutex::default(), merges: Semaphore::new(MERGES_AT_ONCE) }
    }

    pub async fn append(&self, folder: &Path, offset: u64, bytes: Bytes) -> Result<Appended> {
        let length = bytes.len() as u64;
        if offset == 0 && length > 0 && self.store.size(&within(folder, RESEND)).await?.is_some() {
            self.discard(folder).await?;
        }
        let place = self.seek(folder, offset).await?;
        if place.offset != offset {
            return Ok(Appended::NotAtEnd(place.offset));
        }
        let is_at_end = match length {
            0 => self.store.size(&chunk(folder, offset)).await?.is_none(),
            _ => self.store.create(&chunk(folder, offset), bytes).await?,
        };
        if !is_at_end {
            return Ok(Appended::NotAtEnd(self.length(folder).await?));
        }
        let mut end = if length > 0 { place.after(length) } else { place };
        // The bytes are safe without the mark, so the next chunk may try again.
        if end.chunks_since_mark >= CHUNKS_PER_MARK
            && self.store.save(&within(folder, MARK), &end.offset).await.is_ok()
        {
            end.chunks_since_mark = 0;
        }
        Ok(Appended::Stored(self.remember(folder, end).offset))
    }

    /// Adds a line of the gateway's own.
    pub async fn append_line(&self, folder: &Path, line: &str) -> Result<()> {
        let length = self.length(folder).await?;
        let text = format!("{}{line}\n", if length > 0 { "\n" } else { "" });
        self.append(folder, length, text.into()).await.map(drop)
    }

    pub async fn length(&self, folder: &Path) -> Result<u64> {
        Ok(self.end(folder).await?.offset)
    }

    async fn end(&self, folder: &Path) -> Result<Place> {
        let offset = self.store.load(&within(folder, MARK)).await?.unwrap_or_default();
        let end = self.walk(folder, Place { offset, chunks_since_mark: 0 }, u64::MAX, usize::MAX);
        Ok(self.remember(folder, end.await?))
    }

    /// `offset` if a recent chunk ends there, and otherwise the log's end.
    async fn seek(&self, folder: &Path, offset: u64) -> Result<Place> {
        let seen = self.last_seen.lock().get(folder).copied();
        if let Some(seen) = seen.or((offset == 0).then(Place::default)) {
            let place = self.walk(folder, seen, offset, CHUNKS_PER_MARK).await?;
            if place.offset == offset {
                return Ok(self.remember(folder, place));
            }
        }
        self.end(folder).await
    }

    async fn walk(&self, folder: &Path, mut place: Place, to: u64, steps: usize) -> Result<Place> {
        for _ in 0..steps {
            if place.offset >= to {
                break;
            }
            match self.store.size(&chunk(folder, place.offset)).await? {
                Some(size @ 1..) => place = place.after(size),
                _ => break,
            }
        }
        Ok(place)
    }

    fn remember(&self, folder: &Path, place: Place) -> Place {
        const REMEMBERED: usize = 20_000;
        let mut last_seen = self.last_seen.lock();
        if last_seen.len() >= REMEMBERED {
            last_seen.clear();
        }
        last_seen.insert(folder.clone(), place);
        place
    }

    /// Lets the runner start again from byte 0.
    pub async fn expect_resend(&self, folder: &Path) -> Result<()> {
        self.store.create(&within(folder, RESEND), Bytes::new()).await.map(drop)
    }

    /// The note goes last, so that a crash leaves no old chunk among the new.
    async fn discard(&self, folder: &Path) -> Result<()> {
        self.remove_chunks(folder).await?;
        self.store.remove(vec![within(folder, RESEND)]).await
    }

    async fn remove_chunks(&self, folder: &Path) -> Result<()> {
        self.store.remove(vec![within(folder, MARK)]).await?;
        let chunks = self.store.list(&within(folder, CHUNKS)).await?;
        self.store.remove(chunks.into_iter().map(|chunk| chunk.location).collect()).await?;
        self.last_seen.lock().remove(folder);
        Ok(())
    }

    /// What has come since `offset`, for one who follows a running job.
    pub async fn read_news(&self, folder: &Path, offset: u64) -> Result<ByteStream> {
        if offset == 0 {
            return self.read(folder, 0).await;
        }
        let next = chunk(folder, offset);
        if self.store.size(&next).await?.is_none()
            && self.seek(folder, offset).await?.offset <= offset
        {
            return Ok(stream::empty().boxed());
        }
        let Some((size, first)) = self.store.read(&next, None).await? else {
            // The offset is inside a chunk, as after an answer that was cut off.
            return self.read(folder, offset).await;
        };
        let state = (self.store.clone(), folder.clone(), offset + size);
        let later = stream::try_unfold(state, |(store, folder, offset)| async move {
            let next = store.read(&chunk(&folder, offset), None).await?.filter(|it| it.0 > 0);
            Ok::<_, Error>(next.map(|(size, bytes)| (bytes, (store, folder, offset + size))))
        });
        Ok(first.chain(later.try_flatten()).boxed())
    }

    /// All from `offset` on.
    pub async fn read(&self, folder: &Path, offset: u64) -> Result<ByteStream> {
        Ok(self.stream(folder, self.pieces(folder).await?, offset))
    }

    /// The bytes of each chunk, or of the merged log.
    async fn pieces(&self, folder: &Path) -> Result<Pieces> {
        let chunks = self.store.list(&within(folder, CHUNKS)).await?;
        // Asked second: chunks are removed only once this exists, so without it the list is whole.
        if let Some(size) = self.store.size(&within(folder, MERGED)).await? {
            return Ok(Pieces { ranges: Vec::from_iter(Some(0..size)), is_merged: true });
        }
        let sizes: HashMap<u64, u64> = HashMap::from_iter(chunks.iter().filter_map(|chunk| {
            Some((chunk.location.filename()?.parse().ok()?, chunk.size)).filter(|it| it.1 > 0)
        }));
        let starting_at = |start: u64| Some(start..start + sizes.get(&start)?);
        let ranges = std::iter::successors(starting_at(0), |last| starting_at(last.end));
        Ok(Pieces { ranges: ranges.collect(), is_merged: false })
    }

    fn stream(&self, folder: &Path, pieces: Pieces, offset: u64) -> ByteStream {
        let (store, folder, Pieces { mut ranges, is_merged }) =
            (self.store.clone(), folder.clone(), pieces);
        ranges.retain(|range| range.end > offset);
        let open = move |Range { start, end }| {
            let (store, folder, from) = (store.clone(), folder.clone(), offset.max(start));
            async move {
                if !is_merged
                    && let Some((_, bytes)) =
                        store.read(&chunk(&folder, start), Some(from - start..end - start)).await?
                {
                    return Ok(bytes);
                }
                let merged = store.read(&within(&folder, MERGED), Some(from..end)).await?;
                merged.map(|it| it.1).ok_or_else(|| Error::other("the log was removed meanwhile"))
            }
        };
        stream::iter(ranges).map(open).buffered(READS_AT_ONCE).try_flatten().boxed()
    }

    /// The log's length and its CRC-32.
    pub async fn checksum(&self, folder: &Path) -> Result<(u64, u32)> {
        let (mut pieces, mut length, mut crc) =
            (self.read(folder, 0).await?, 0, flate2::Crc::new());
        while let Some(piece) = pieces.try_next().await? {
            length += piece.len() as u64;
            crc.update(&piece);
        }
        Ok((length, crc.sum()))
    }

    /// For a log that can grow no more. One that is never merged is only slower to read.
    pub async fn merge(&self, folder: &Path) -> Result<()> {
        let _turn = self.merges.acquire().await;
        self.last_seen.lock().remove(folder);
        let pieces = self.pieces(folder).await?;
        if pieces.ranges.len() <= 1 {
            return Ok(());
        }
        let mut bytes = self.stream(folder, pieces, 0);
        let mut writer = Writer::new(&self.store, within(folder, MERGED));
        while let Some(bytes) = bytes.try_next().await? {
            writer.write(&bytes).await?;
        }
        writer.finish().await?;
        self.remove_chunks(folder).await
    }
}

struct Pieces {
    ranges: Vec<Range<u64>>,
    is_merged: bool,
}
