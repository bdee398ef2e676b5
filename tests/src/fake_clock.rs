//! A cluster whose clock a test can step, through libfaketime.

use std::os::unix::fs::PermissionsExt;

use tempfile::TempDir;

use crate::{Cluster, skip};

pub struct FakeClock(TempDir);

impl FakeClock {
    /// Where libfaketime is missing, this says that the test is skipped.
    pub async fn start() -> Option<(Cluster, Self)> {
        let library =
            format!("/usr/lib/{}-linux-gnu/faketime/libfaketime.so.1", std::env::consts::ARCH);
        if !std::fs::exists(&library).unwrap() {
            skip("libfaketime is not installed");
            return None;
        }
        let clock = Self(tempfile::tempdir().unwrap());
        std::fs::set_permissions(&clock.0, PermissionsExt::from_mode(0o755)).unwrap();
        clock.set_ahead(0);
        let file = clock.0.path().join("clock");
        let environment = [
            ("LEGWORK_PRELOAD", library.as_str()),
            ("FAKETIME_TIMESTAMP_FILE", file.to_str().unwrap()),
            ("FAKETIME_NO_CACHE", "1"),
            ("FAKETIME_DONT_FAKE_MONOTONIC", "1"),
            ("NO_FAKE_STAT", "1"),
        ];
        Some((Cluster::start_with(&["fsync=off"], &environment).await, clock))
    }

    /// Puts it this far ahead of the true time.
    pub fn set_ahead(&self, seconds: i32) {
        let next = self.0.path().join("next");
        std::fs::write(&next, format!("{seconds:+}\n")).unwrap();
        std::fs::set_permissions(&next, PermissionsExt::from_mode(0o644)).unwrap();
        std::fs::rename(next, self.0.path().join("clock")).unwrap();
    }
}
