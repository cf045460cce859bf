//! Recognising the uploaded frames that a dataset has already, and naming the others.
//!
//! A frame's path depends on which folder was dropped, and how it was packed. So a frame is
//! recognised by its contents and its file name. Folders only decide between equal files.
//! This module does no I/O.

use std::collections::{BTreeMap, HashMap, HashSet};

use crate::error::{Code, Error, Result};
use crate::store::Hash;

/// A frame's name in the dataset or its path in the upload, and the hash of its file.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct FrameFile<'a> {
    pub path: &'a str,
    pub hash: &'a Hash,
}

/// What an uploaded frame is to the dataset.
#[derive(Clone, Debug, PartialEq)]
pub enum Identity {
    /// It is the stored frame with this index.
    Known(usize),
    /// It is new, and gets this name.
    New(String),
}

/// The identity of each of the `uploaded` frames. Fails if a new frame's name would be taken.
pub fn identify(stored: &[FrameFile], uploaded: &[FrameFile]) -> Result<Vec<Identity>> {
    let taken_names: HashSet<&str> = stored.iter().map(|frame| frame.path).collect();
    let mut matches = match_files(stored, uploaded);
    let known_folders = known_folders(stored, uploaded, &matches, &taken_names);

    // A blank frame in another folder may have the contents and the name of a stored one by chance.
    let mut in_new_folders = Vec::new();
    for (frame, matched) in uploaded.iter().zip(&mut matches) {
        if !known_folders.contains_key(folder_of(frame.path)) {
            *matched = None;
            in_new_folders.push(frame.path);
        }
    }
    let dropped_bytes = droppable_prefix(uploaded, &in_new_folders, &taken_names);

    let identify_one = |(frame, matched): (&FrameFile, Option<usize>)| {
        if let Some(index) = matched {
            return Ok(Identity::Known(index));
        }
        let name = match known_folders.get(folder_of(frame.path)) {
            Some(folder) => format!("{folder}{}", file_name_of(frame.path)),
            None => frame.path[dropped_bytes..].to_owned(),
        };
        if taken_names.contains(name.as_str()) {
            return Err(name_taken(frame.path, &name));
        }
        Ok(Identity::New(name))
    };
    uploaded.iter().zip(matches).map(identify_one).collect()
}

/// The error for a frame at `path` that differs from the one that has its `name`.
pub fn name_taken(path: &str, name: &str) -> Error {
    let detail = format!(
        "the dataset has another frame named {name}; delete that frame to replace it, \
         or import this one from a folder of another name to keep both"
    );
    Code::Conflict.because(detail).in_file(path)
}

/// Pairs uploaded frames with stored ones of the same contents and file name, one to one. Those
/// whose paths share the longest tail are paired first.
fn match_files(stored: &[FrameFile], uploaded: &[FrameFile]) -> Vec<Option<usize>> {
    let depths = stored.iter().map(|frame| frame.path.split('/').count());
    let max_depth = depths.max().unwrap_or(0);

    let mut matches = vec![None; uploaded.len()];
    let mut is_paired = vec![false; stored.len()];
    for depth in (1..=max_depth).rev() {
        let mut unpaired: HashMap<FrameFile, Vec<usize>> = HashMap::new();
        for (index, frame) in stored.iter().enumerate().rev() {
            if !is_paired[index]
                && let Some(tail) = frame.tail(depth)
            {
                unpaired.entry(tail).or_default().push(index);
            }
        }

        for (frame, matched) in uploaded.iter().zip(&mut matches) {
            if matched.is_none()
                && let Some(tail) = frame.tail(depth)
                && let Some(index) = unpaired.get_mut(&tail).and_then(Vec::pop)
            {
                is_paired[index] = true;
                *matched = Some(index);
            }
        }
    }
    matches
}

/// For each uploaded folder that was imported before, the folder in its frames' stored names.
///
/// A folder is the stored one in which it has the most matches, unless more of its files differ from
/// their namesakes there.
fn known_folders<'a>(
    stored: &[FrameFile<'a>],
    uploaded: &[FrameFile<'a>],
    matches: &[Option<usize>],
    taken_names: &HashSet<&str>,
) -> HashMap<&'a str, &'a str> {
    let mut contents: HashMap<&str, FolderContents> = HashMap::new();
    for (frame, matched) in uploaded.iter().zip(matches) {
        let folder = contents.entry(folder_of(frame.path)).or_default();
        match *matched {
            Some(index) => {
                let stored_folder = folder_of(stored[index].path);
                *folder.matches.entry(stored_folder).or_default() += 1;
            }
            None => folder.unmatched.push(file_name_of(frame.path)),
        }
    }

    let mut known = HashMap::new();
    for (folder, FolderContents { matches, unmatched }) in contents {
        let best = matches.into_iter().max_by_key(|&(_, count)| count);
        let Some((stored_folder, equal_files)) = best else {
            continue;
        };
        let has_namesake =
            |name: &&str| taken_names.contains(format!("{stored_folder}{name}").as_str());
        let differing_files = unmatched.into_iter().filter(has_namesake).count();
        if equal_files >= differing_files {
            known.insert(folder, stored_folder);
        }
    }
    known
}

/// How the frames of one uploaded folder compare with the stored ones.
#[derive(Default)]
struct FolderContents<'a> {
    /// How many of them were matched in each stored folder.
    matches: BTreeMap<&'a str, usize>,
    /// The file names of the others.
    unmatched: Vec<&'a str>,
}

/// How many bytes the names of `new_paths` leave out: as many of the folders that all `uploaded`
/// frames share as can go without a name being taken.
fn droppable_prefix(
    uploaded: &[FrameFile],
    new_paths: &[&str],
    taken_names: &HashSet<&str>,
) -> usize {
    let Some(first) = uploaded.first() else {
        return 0;
    };
    let is_droppable = |prefix: &&str| {
        let is_shared = uploaded.iter().all(|frame| frame.path.starts_with(prefix));
        let is_taken = |path: &&str| taken_names.contains(&path[prefix.len()..]);
        is_shared && !new_paths.iter().any(is_taken)
    };
    let slashes = first.path.rmatch_indices('/');
    let mut prefixes = slashes.map(|(slash, _)| &first.path[..=slash]);
    prefixes.find(is_droppable).map_or(0, str::len)
}

impl FrameFile<'_> {
    /// The frame with only the last `depth` components of its path, if it has that many.
    fn tail(self, depth: usize) -> Option<Self> {
        let after_slashes = self.path.rmatch_indices('/').map(|(slash, _)| slash + 1);
        let start = after_slashes.chain([0]).nth(depth - 1)?;
        Some(Self {
            path: &self.path[start..],
            ..self
        })
    }
}

/// The folders of `path` with their last slash, or an empty string.
fn folder_of(path: &str) -> &str {
    let end = path.rfind('/').map_or(0, |slash| slash + 1);
    &path[..end]
}

fn file_name_of(path: &str) -> &str {
    &path[folder_of(path).len()..]
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Identifies frames that are written as `path=contents`, and describes the outcome.
    fn outcome(stored: &str, uploaded: &str) -> String {
        let parse = |list: &str| -> Vec<(String, Hash)> {
            let pairs = list.split(' ').filter_map(|frame| frame.split_once('='));
            pairs
                .map(|(path, contents)| (path.into(), Hash::of(contents.as_bytes())))
                .collect()
        };
        fn files(frames: &[(String, Hash)]) -> Vec<FrameFile<'_>> {
            let frames = frames.iter();
            frames
                .map(|(path, hash)| FrameFile { path, hash })
                .collect()
        }

        let Ok(identities) = identify(&files(&parse(stored)), &files(&parse(uploaded))) else {
            return "conflict".into();
        };
        let describe = |identity| match identity {
            Identity::Known(index) => format!("#{index}"),
            Identity::New(name) => name,
        };
        let words: Vec<String> = identities.into_iter().map(describe).collect();
        words.join(" ")
    }

    #[test]
    fn a_frame_is_known_whichever_folder_is_dropped() {
        let stored = "a/1=p b/1=q b/2=r";
        assert_eq!(outcome("", "top/a/1=p top/b/1=q"), "a/1 b/1");
        assert_eq!(outcome(stored, "x/top/a/1=p x/top/b/1=q"), "#0 #1");
        assert_eq!(outcome(stored, "renamed/1=q renamed/3=s"), "#1 b/3");
        assert_eq!(outcome(stored, "2=r"), "#2");
        assert_eq!(outcome("1=p", "top/a/1=p top/b/1=q"), "#0 b/1");
    }

    #[test]
    fn namesakes_in_other_folders_are_other_frames() {
        assert_eq!(outcome("1=p", "b/1=q b/2=r"), "b/1 b/2");
        assert_eq!(outcome("0=z 1=p 2=q", "b/0=z b/1=r b/2=s"), "b/0 b/1 b/2");
        assert_eq!(outcome("a/1=z b/1=z", "b/1=z"), "#1");
        assert_eq!(outcome("1=p", "a/2=p"), "2");
    }

    #[test]
    fn a_changed_file_in_a_known_folder_is_refused() {
        assert_eq!(outcome("1=p 2=q", "a/1=p a/2=changed"), "conflict");
        assert_eq!(outcome("1=p", "1=changed"), "conflict");
    }
}
