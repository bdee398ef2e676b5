//! The long forms, which `make soak` runs side by side.

use crate::crowd::Crowd;
use crate::{chaos, setting, workflows};

#[tokio::test]
#[ignore = "run by make soak"]
async fn many_operations() {
    let crowd = Crowd {
        seed: setting("LEGWORK_SEED", 1),
        connections: 16,
        projects: 16,
        open_runs: 100,
        operations: setting("LEGWORK_OPERATIONS", 1_000_000),
        workflow: workflows::random,
        limits: true,
        renames: true,
        crashes: setting("LEGWORK_KILLS", 100).div_ceil(10),
    };
    crowd.run_on_own_cluster().await;
}

#[tokio::test]
#[ignore = "run by make soak"]
async fn many_kills() {
    chaos::run(setting("LEGWORK_KILLS", 100) as usize, 0.1).await;
}
