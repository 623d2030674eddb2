//! A purge's folder: files of JSON lines, and a signed manifest that has the hash of each.
//!
//! A folder has a temporary name until the ledger has recorded its manifest's hash. So one with its
//! final name is never replaced, and a temporary one that the ledger does not know can be deleted.

use std::{
    collections::BTreeMap,
    fs::{self, DirBuilder, File, OpenOptions},
    io::{self, BufRead, BufReader, BufWriter, Write},
    marker::PhantomData,
    os::unix::fs::{DirBuilderExt, OpenOptionsExt},
    path::{Path, PathBuf},
};

use hongbao_mysql::{Failure, purge::Purge};
use hongbao_rules::{
    format::Keyring,
    ledger::{Boundary, date_of},
};
use hongbao_types::{SetId, to_json};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::value::RawValue;

use super::HexMac;

const MANIFEST: &str = "manifest.json";
const PREFIX: &str = "before-";
/// The format of the files. An audit refuses any other.
const FORMAT: u32 = 1;

#[derive(Serialize, Deserialize)]
pub(crate) struct Manifest {
    format: u32,
    pub ledger: String,
    pub sets: SetId,
    pub previous: Boundary,
    pub boundary: Boundary,
    /// The BLAKE3 hash of each file, by its name.
    files: BTreeMap<String, String>,
}

#[derive(Serialize, Deserialize)]
struct Signed {
    manifest: Box<RawValue>,
    key_id: u32,
    signature: HexMac,
}

/// The directory that has all the folders of one ledger.
pub struct Store {
    path: PathBuf,
    ledger: String,
}

/// A folder whose files have been found to be those that its manifest names.
pub struct Folder {
    path: PathBuf,
    pub(crate) manifest: Manifest,
    /// Of the manifest's file.
    pub digest: String,
}

/// A folder that is being written.
pub(super) struct Draft {
    path: PathBuf,
    manifest: Manifest,
}

pub(super) struct LineWriter {
    name: String,
    path: PathBuf,
    file: BufWriter<File>,
    hasher: blake3::Hasher,
}

/// The lines of one file.
pub(crate) struct Lines<T> {
    path: PathBuf,
    lines: io::Lines<BufReader<File>>,
    pub(super) bytes_since_pause: usize,
    item: PhantomData<T>,
}

fn failure(path: &Path, cause: impl std::fmt::Display) -> Failure {
    Failure::Unavailable(format!("{}: {cause}", path.display()))
}

fn at<T>(path: &Path, result: io::Result<T>) -> Result<T, Failure> {
    result.map_err(|error| failure(path, error))
}

fn sync(directory: &Path) -> Result<(), Failure> {
    at(directory, File::open(directory).and_then(|it| it.sync_all()))
}

fn file_name(name: &str) -> String {
    format!("{name}.jsonl")
}

impl Store {
    pub fn new(path: &Path, ledger: &str) -> Self {
        Self { path: path.into(), ledger: ledger.into() }
    }

    /// Creates the directory if it is missing. No other purge writes to it while the file is open.
    pub fn lock(&self) -> Result<File, Failure> {
        let path = &self.path;
        at(path, DirBuilder::new().recursive(true).mode(0o700).create(path))?;
        at(path, path.canonicalize())?.ancestors().skip(1).for_each(|parent| _ = sync(parent));
        let directory = at(path, File::open(path))?;
        match directory.try_lock() {
            Err(fs::TryLockError::WouldBlock) => Err(failure(path, "another purge is running")),
            // Some network file systems cannot lock a directory. The ledger's lock still holds.
            _ => Ok(directory),
        }
    }

    fn final_path(&self, day: i64) -> PathBuf {
        self.path.join(format!("{PREFIX}{}", date_of(day)))
    }

    fn temporary_path(&self) -> PathBuf {
        self.path.join(format!("unfinished-{}", self.ledger))
    }

    /// The folder of a purge that the ledger has recorded. The error names what is wrong with it.
    pub fn open(&self, purge: &Purge, keys: &Keyring) -> Result<Folder, Failure> {
        let mut path = self.final_path(purge.boundary.day);
        if !purge.is_finished && !path.exists() && self.temporary_path().exists() {
            path = self.temporary_path();
        }
        let folder = Folder::open(&path, keys)?;
        match (&folder.digest, folder.manifest.boundary) == (&purge.digest, purge.boundary) {
            true => Ok(folder),
            false => Err(failure(&path, "it is not the folder that the ledger has recorded")),
        }
    }

    /// Gives the folder its final name. Call once the ledger has recorded it.
    pub fn keep(&self, folder: &mut Folder) -> Result<(), Failure> {
        let path = self.final_path(folder.manifest.boundary.day);
        at(&path, fs::rename(&folder.path, &path))?;
        folder.path = path;
        sync(&self.path)
    }

    /// Call only when every purge that the ledger has recorded is finished.
    pub(super) fn draft(
        &self,
        sets: SetId,
        previous: Boundary,
        boundary: Boundary,
    ) -> Result<Draft, Failure> {
        let (path, taken) = (self.temporary_path(), self.final_path(boundary.day));
        if taken.exists() {
            return Err(failure(&taken, "this ledger has no record of it; move it away"));
        }
        if path.exists() {
            at(&path, fs::remove_dir_all(&path))?;
        }
        at(&path, DirBuilder::new().mode(0o700).create(&path))?;
        sync(&self.path)?;
        let (ledger, files) = (self.ledger.clone(), BTreeMap::new());
        Ok(Draft {
            path,
            manifest: Manifest { format: FORMAT, ledger, sets, previous, boundary, files },
        })
    }
}

impl Draft {
    fn create(&self, name: String) -> Result<LineWriter, Failure> {
        let path = self.path.join(&name);
        let file =
            at(&path, OpenOptions::new().write(true).create_new(true).mode(0o600).open(&path))?;
        Ok(LineWriter { name, path, file: BufWriter::new(file), hasher: blake3::Hasher::new() })
    }

    pub fn begin(&self, name: &str) -> Result<LineWriter, Failure> {
        self.create(file_name(name))
    }

    pub fn add(&mut self, writer: LineWriter) -> Result<(), Failure> {
        let (name, hash) = writer.close()?;
        self.manifest.files.insert(name, hash);
        Ok(())
    }

    /// Signs the folder, puts it on disk, and reads it back.
    pub fn close(self, keys: &Keyring) -> Result<Folder, Failure> {
        let manifest = serde_json::value::to_raw_value(&self.manifest).expect("it is plain data");
        let (key_id, signature) = keys.sign_manifest(manifest.get().as_bytes());
        let mut writer = self.create(MANIFEST.into())?;
        writer.push(&Signed { manifest, key_id, signature: HexMac(signature) })?;
        writer.close()?;
        sync(&self.path)?;
        Folder::open(&self.path, keys)
    }
}

impl LineWriter {
    pub fn push(&mut self, line: &impl Serialize) -> Result<(), Failure> {
        let mut bytes = to_json(line);
        bytes.push(b'\n');
        let before = self.hasher.count();
        self.hasher.update(&bytes);
        at(&self.path, self.file.write_all(&bytes))?;
        // One large flush at the end would stall a database that shares the disk.
        if before >> 23 != self.hasher.count() >> 23 {
            at(&self.path, self.file.get_ref().sync_data())?;
        }
        Ok(())
    }

    fn close(mut self) -> Result<(String, String), Failure> {
        at(&self.path, self.file.flush().and_then(|()| self.file.get_ref().sync_all()))?;
        Ok((self.name, self.hasher.finalize().to_string()))
    }
}

impl Folder {
    /// Checks the manifest's signature, and reads every file for its hash.
    pub fn open(path: &Path, keys: &Keyring) -> Result<Self, Failure> {
        let file = &path.join(MANIFEST);
        let bytes = at(file, fs::read(file))?;
        let changed = |file: &Path| failure(file, "it has been changed");
        let Signed { manifest, key_id, signature } =
            serde_json::from_slice(&bytes).map_err(|_| changed(file))?;
        if !keys.key_ids().any(|id| id == key_id) {
            return Err(failure(file, "it was signed with a secret that is not configured"));
        }
        let manifest = manifest.get();
        keys.verify_manifest(manifest.as_bytes(), key_id, signature.0)
            .map_err(|_| changed(file))?;
        let manifest = serde_json::from_str::<Manifest>(manifest).ok();
        let manifest = (manifest.filter(|it| it.format == FORMAT))
            .ok_or_else(|| failure(file, "it is of a newer format; upgrade hongbao"))?;
        for (name, hash) in &manifest.files {
            let (file, mut hasher) = (&path.join(name), blake3::Hasher::new());
            at(file, File::open(file).and_then(|it| hasher.update_reader(it).map(drop)))?;
            if hasher.finalize().to_string() != *hash {
                return Err(changed(file));
            }
        }
        Ok(Self { path: path.into(), manifest, digest: blake3::hash(&bytes).to_string() })
    }

    /// One purge's folder, or else all the folders in a directory, which must lack none.
    pub fn open_all(path: &Path, keys: &Keyring) -> Result<Vec<Self>, Failure> {
        let is_folder = |path: &PathBuf| {
            path.file_name()
                .is_some_and(|name| name.as_encoded_bytes().starts_with(PREFIX.as_bytes()))
        };
        if path.join(MANIFEST).exists() {
            return Ok(vec![Self::open(path, keys)?]);
        }
        let entries = at(path, fs::read_dir(path))?.map(|entry| Ok(at(path, entry)?.path()));
        let mut paths = entries.collect::<Result<Vec<_>, Failure>>()?;
        paths.retain(is_folder);
        paths.sort();
        let mut folders = Vec::<Self>::new();
        for path in &paths {
            let folder = Self::open(path, keys)?;
            let (last, previous) =
                (folders.last().map(|it| &it.manifest), folder.manifest.previous);
            if last.is_some_and(|last| last.ledger != folder.manifest.ledger) {
                return Err(failure(path, "it is of another ledger than the folders before it"));
            }
            if last.map(|last| last.boundary).unwrap_or_default() != previous {
                let cause = format!("it does not follow {PREFIX}{}", date_of(previous.day));
                return Err(failure(path, cause + ", which is missing or replaced"));
            }
            folders.push(folder);
        }
        if folders.is_empty() {
            Err(failure(path, "it has no files of a purge"))
        } else {
            Ok(folders)
        }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub(crate) fn lines<T>(&self, name: &str) -> Result<Lines<T>, Failure> {
        let path = self.path.join(file_name(name));
        let lines = BufReader::with_capacity(1 << 16, at(&path, File::open(&path))?).lines();
        Ok(Lines { path, lines, bytes_since_pause: 0, item: PhantomData })
    }
}

impl<T> Lines<T> {
    pub fn malformed(&self) -> Failure {
        failure(&self.path, "a line is malformed")
    }
}

impl<T: DeserializeOwned> Iterator for Lines<T> {
    type Item = Result<T, Failure>;

    fn next(&mut self) -> Option<Self::Item> {
        let line = at(&self.path, self.lines.next()?);
        self.bytes_since_pause += line.as_ref().map_or(0, String::len);
        Some(line.and_then(|line| serde_json::from_str(&line).map_err(|_| self.malformed())))
    }
}
