//! Temporary directories under `target/tmp`.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::{fs, process};

use tempfile::TempDir;

/// One directory per test process. Statics are never dropped, so each run clears up after those that have ended.
static ROOT: LazyLock<PathBuf> = LazyLock::new(|| {
    let runs = Path::new(env!("CARGO_TARGET_TMPDIR")).join("runs");
    for run in fs::read_dir(&runs).into_iter().flatten().flatten() {
        if !Path::new("/proc").join(run.file_name()).exists() {
            // Another run may be removing it too.
            fs::remove_dir_all(run.path()).ok();
        }
    }
    let root = runs.join(process::id().to_string());
    fs::create_dir_all(&root).unwrap();
    root
});

pub fn scratch_dir() -> TempDir {
    // OceanBase cannot live under the default prefix, `.tmp`.
    TempDir::with_prefix_in("dir", &*ROOT).unwrap()
}
