//! How many CPUs and how much memory this process may use, which in a container is less than the
//! machine has.

use std::{fs, path::Path, thread};

use anyhow::{Context, Result};
use rustix::thread::CpuSet;

const CACHE_MIB_WITHOUT_LIMIT: usize = 1_024;
const CACHE_MIB_MIN: usize = 32;
/// For the program, its buffers and the requests in flight.
const RESERVED_MIB: usize = 256;

/// For each core thread, the CPU that it should be pinned to.
///
/// Under a quota that is smaller than the affinity mask, none is pinned: every container on the
/// machine would choose the same CPUs.
pub fn cores() -> Result<Vec<Option<usize>>> {
    let mask = rustix::thread::sched_getaffinity(None).context("cannot read the CPU affinity")?;
    let allowed: Vec<_> = (0..CpuSet::MAX_CPU).filter(|&cpu| mask.is_set(cpu)).map(Some).collect();
    // The standard library reads the cgroup's quota, and rounds it down.
    let quota = thread::available_parallelism()?.get();
    Ok(if quota < allowed.len() { vec![None; quota] } else { allowed })
}

/// The default of the setting `cache_mib`. It leaves half of the rest free, because the cache can
/// pass its bound by a quarter, and a shadow deployment takes another quarter.
pub fn cache_mib() -> usize {
    let membership = fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
    memory_limit_mib(Path::new("/sys/fs/cgroup"), &membership)
        .map_or(CACHE_MIB_WITHOUT_LIMIT, |mib| {
            (mib.saturating_sub(RESERVED_MIB) / 2).max(CACHE_MIB_MIN)
        })
}

/// The tightest limit of the process's cgroup and of those above it.
fn memory_limit_mib(root: &Path, membership: &str) -> Option<usize> {
    let files = membership.lines().flat_map(|line| {
        let (controllers, group) =
            line.split_once(':').and_then(|(_, rest)| rest.split_once(":/")).unwrap_or(("-", ""));
        let (mount, names): (_, &[_]) = match controllers {
            "" => ("", &["memory.max", "memory.high"]),
            "memory" => ("memory", &["memory.limit_in_bytes"]),
            _ => ("", &[]),
        };
        let dirs = Path::new(group).ancestors().map(move |dir| root.join(mount).join(dir));
        dirs.flat_map(move |dir| names.iter().map(move |name| dir.join(name)))
    });
    let limits = files.filter_map(|file| fs::read_to_string(file).ok()?.trim().parse().ok());
    // For "no limit", version 2 has the word `max`, and version 1 a number near 2^63.
    limits.filter(|&bytes: &u64| bytes < 1 << 60).min().map(|bytes| (bytes >> 20) as usize)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn limit_of(membership: &str, files: &[(&str, &str)]) -> Option<usize> {
        let root = tempfile::tempdir().unwrap();
        for (name, text) in files {
            let file = root.path().join(name);
            fs::create_dir_all(file.parent().unwrap()).unwrap();
            fs::write(file, format!("{text}\n")).unwrap();
        }
        memory_limit_mib(root.path(), membership)
    }

    #[test]
    fn the_tightest_limit_counts_in_both_versions_of_cgroups() {
        let (gib, half) = ("1073741824", "536870912");
        assert_eq!(limit_of("0::/\n", &[("memory.max", gib)]), Some(1_024));
        assert_eq!(limit_of("0::/a\n", &[("a/memory.max", "max"), ("b/memory.max", gib)]), None);
        let nested = [("a/memory.high", half), ("a/b:c/memory.max", gib)];
        assert_eq!(limit_of("0::/a/b:c\n", &nested), Some(512));

        // Without a cgroup namespace, the path is the host's and the mount is the container's.
        let (v1, file) = ("5:cpu:/x\n4:memory:/docker/1f\n0::/\n", "memory/memory.limit_in_bytes");
        assert_eq!(limit_of(v1, &[(file, half)]), Some(512));
        assert_eq!(limit_of(v1, &[(file, "9223372036854771712")]), None);
        assert_eq!(limit_of("", &[]), None);
    }
}
