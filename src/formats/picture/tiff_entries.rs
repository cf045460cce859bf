//! The two jobs that need the raw entries of a TIFF directory, which the library does not expose.

use tiff::Directory;
use tiff::decoder::ifd::Entry;
use tiff::tags::{ByteOrder, IfdPointer, PhotometricInterpretation, Tag, Type};

use super::tiff_samples::TiffDecoder;

/// The version in the header of a BigTIFF.
const BIG_TIFF: u8 = 43;
/// An entry has a tag and a type of two bytes each, and then a count and a value of one word each.
const TAG_AND_TYPE_BYTES: usize = 4;

/// How a file writes its directories.
#[derive(Clone, Copy)]
pub struct EntryFormat {
    byte_order: ByteOrder,
    /// The bytes of the number of entries, with which a directory starts.
    length_bytes: usize,
    word_bytes: usize,
}

impl EntryFormat {
    /// The format of a `file` whose header `decoder` has accepted.
    pub fn of(file: &[u8], decoder: &TiffDecoder) -> Self {
        let is_big = file[2..4].contains(&BIG_TIFF);
        Self {
            byte_order: decoder.byte_order(),
            length_bytes: if is_big { 8 } else { 2 },
            word_bytes: if is_big { 8 } else { 4 },
        }
    }

    /// Sets the photometric interpretation of a page to plain grey.
    pub fn mark_as_grey(self, file: &mut [u8], directory: IfdPointer) {
        let Some(start) = self.find(file, directory, Tag::PhotometricInterpretation) else {
            return;
        };
        let entry = &mut file[start..];
        let grey = self.bytes_of(PhotometricInterpretation::BlackIsZero.to_u16());
        entry[2..TAG_AND_TYPE_BYTES].copy_from_slice(&self.bytes_of(Type::SHORT.to_u16()));
        entry[TAG_AND_TYPE_BYTES + self.word_bytes..][..2].copy_from_slice(&grey);
    }

    /// The first description of the decoder's page. Python's tifffile writes a second one of its
    /// own after the user's, and the library keeps only the last.
    pub fn first_description(self, file: &[u8], decoder: &mut TiffDecoder) -> Option<String> {
        let start = self.find(file, decoder.ifd_pointer()?, Tag::ImageDescription)?;
        let words = &file[start + TAG_AND_TYPE_BYTES..];
        let count = self.number(&words[..self.word_bytes]);
        let mut value = [0; 8];
        value[..self.word_bytes].copy_from_slice(&words[self.word_bytes..][..self.word_bytes]);

        let mut directory = Directory::empty();
        let entry = Entry::new_u64(Type::ASCII, count, value);
        directory.extend([(Tag::ImageDescription, entry)]);
        let mut tags = decoder.read_directory_tags(&directory);
        tags.get_tag_ascii_string(Tag::ImageDescription).ok()
    }

    /// Where the first entry with `tag` starts in the file.
    fn find(self, file: &[u8], directory: IfdPointer, tag: Tag) -> Option<usize> {
        let directory = directory.0 as usize;
        let (length, entries) = file.get(directory..)?.split_at_checked(self.length_bytes)?;
        let entry_bytes = TAG_AND_TYPE_BYTES + 2 * self.word_bytes;
        let index = entries
            .chunks_exact(entry_bytes)
            .take(self.number(length) as usize)
            .position(|entry| entry.starts_with(&self.bytes_of(tag.to_u16())))?;
        Some(directory + self.length_bytes + index * entry_bytes)
    }

    fn number(self, bytes: &[u8]) -> u64 {
        let append = |number: u64, byte: &u8| (number << 8) | u64::from(*byte);
        match self.byte_order {
            ByteOrder::LittleEndian => bytes.iter().rev().fold(0, append),
            ByteOrder::BigEndian => bytes.iter().fold(0, append),
        }
    }

    fn bytes_of(self, short: u16) -> [u8; 2] {
        match self.byte_order {
            ByteOrder::LittleEndian => short.to_le_bytes(),
            ByteOrder::BigEndian => short.to_be_bytes(),
        }
    }
}
