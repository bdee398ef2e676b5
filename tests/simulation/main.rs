//! Random work against a model, races between many connections, and chaos with real runners.

mod chaos;
mod crowd;
mod interleavings;
mod invariants;
mod janitor;
mod ledger;
mod limit;
mod lockstep;
mod member;
mod model;
mod order;
mod races;
mod records;
mod session;
mod soak;
mod steward;
mod swarm;
mod workflows;

/// A size or a seed, which the environment may set.
fn setting(name: &str, default: u64) -> u64 {
    let parse = |text: String| text.parse().unwrap_or_else(|_| panic!("{name} is not a number"));
    std::env::var(name).map_or(default, parse)
}

/// The service repeats a call that met a deadlock, and Postgres restarts after a backend's crash,
/// so only the log shows either.
fn assert_log_is_clean(cluster: &legwork_tests::Cluster) {
    let log = cluster.log();
    let signs = ["deadlock detected", "was terminated by signal", "see legwork.check()"];
    let found = log.lines().find(|line| signs.iter().any(|sign| line.contains(sign)));
    assert_eq!(found, None);
}

fn pick<T: Clone>(rng: &mut fastrand::Rng, items: &[T]) -> Option<T> {
    rng.choice(items).cloned()
}
