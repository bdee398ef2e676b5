//! Every limit on input, and the meter that all parsing, evaluation and expansion runs on.
//!
//! Rust's heap and stack are invisible to Postgres, and exhausting either restarts every backend,
//! so memory is charged here before it is spent.

use std::cell::Cell;

use crate::error::{Error, Result};

const MIB: usize = 1 << 20;

/// Characters in one workflow, pipeline, included or called file.
pub const FILE_CHARS: usize = MIB;
/// Bytes of a context, `files` included, or of a steps spec.
pub const CONTEXT_BYTES: usize = 16 * MIB;
/// Nesting of YAML collections, of an expression, and of the JSON that `fromJSON` reads.
pub const DEPTH: usize = 50;
/// Characters in one number of a `jsonb` argument, which Postgres writes without an exponent.
pub const NUMBER_CHARS: usize = 400;
/// Bytes in one regular expression or glob.
pub const PATTERN_BYTES: usize = 8 << 10;
/// Bytes of one compiled regular expression or glob.
pub const COMPILED_PATTERN_BYTES: usize = 1 << 20;
/// Jobs in one run, calls and placeholders included.
pub const RUN_JOBS: usize = 100_000;
/// Bytes of one job's outputs.
pub const JOB_OUTPUT_BYTES: usize = MIB;
/// Bytes of all outputs of one run.
pub const RUN_OUTPUT_BYTES: usize = 50 * MIB;
/// Named outputs that the legs of one job have together, and that one job reads from its needs.
pub const OUTPUT_NAMES: usize = 200_000;
/// Bytes of the outputs that one job takes as variables.
pub const INHERITED_BYTES: usize = 4 * MIB;
/// Runs that one run starts, directly or not.
pub const FAMILY_RUNS: usize = 1_000;
/// Levels of children below a run, within its project.
pub const CHILD_LEVELS: usize = 2;
/// Runs of one project and ref in a chain of triggers.
pub const CHAIN_VISITS: usize = 2;
/// Bytes of the variables that one job is played with.
pub const PLAYED_BYTES: usize = 256 << 10;
/// Bytes of all outputs in one call that completes several jobs.
pub const CALL_OUTPUT_BYTES: usize = 64 * MIB;
/// Characters that are kept of the name of a job or a run.
pub const NAME_CHARS: usize = 4096;
/// Characters that are kept of a run's workflow, ref, commit, event or actor. So many fit an index.
pub const IDENTITY_CHARS: usize = 512;
/// Characters that are kept of the name of a job's stage or environment.
pub const SHORT_NAME_CHARS: usize = 1024;
/// Characters that are kept of a job's error, reason or message.
pub const MESSAGE_CHARS: usize = 2048;
/// Bytes of the JSON that lists the mistakes of a refused file.
pub const MISTAKES_BYTES: usize = 64 << 10;
/// Labels of one job.
pub const LABELS: usize = 1024;
/// Characters in all labels of one job.
pub const LABEL_CHARS: usize = 32_768;
/// Different sets of labels among the jobs that one submission or expansion makes.
pub const LABEL_SETS: usize = 10_000;
/// Jobs that one call may look at for one run, to rule out a circle of concurrency groups.
pub const CIRCLE_SEARCH_JOBS: usize = 500_000;
/// Bytes of rows that a call may keep in memory when it turns to another run.
pub const KEPT_BYTES: usize = 16 * MIB;
/// Bytes of rows after which a call starts no further run that has got a concurrency group.
pub const HANDOVER_BYTES: usize = 64 * MIB;
/// Bytes of rows after which a sweep takes no further run of a project, and of any project.
pub const SWEEP_PROJECT_BYTES: usize = 16 * MIB;
pub const SWEEP_BYTES: usize = 128 * MIB;
/// Bytes of payloads after which a claim takes no further job.
pub const CLAIM_BYTES: usize = 16 * MIB;
/// Bytes that one call may build for one run: trees, values, texts and legs, added up.
pub const BUILT_BYTES: usize = 128 * MIB;
/// Steps that one call may take for one run. A step is about one comparison of short values.
pub const STEPS: usize = 20_000_000;

pub struct Budget {
    bytes: Cell<usize>,
    steps: Cell<usize>,
    interrupt: fn(),
}

impl Default for Budget {
    fn default() -> Self {
        Self::new(|| {})
    }
}

impl Budget {
    /// `interrupt` is called on every charge, and may unwind to cancel the work.
    pub fn new(interrupt: fn()) -> Self {
        Self { bytes: Cell::new(0), steps: Cell::new(0), interrupt }
    }

    /// Charges for memory that is about to be allocated.
    pub fn build(&self, bytes: usize) -> Result<()> {
        if self.charge(&self.bytes, bytes) > BUILT_BYTES {
            let limit = BUILT_BYTES / MIB;
            return Err(Error::limit(format!(
                "expanding this input passes the memory limit of {limit} MiB"
            )));
        }
        Ok(())
    }

    /// Charges for work that allocates nothing.
    pub fn step(&self, steps: usize) -> Result<()> {
        if self.charge(&self.steps, steps) > STEPS {
            return Err(Error::limit(format!(
                "expanding this input passes the work limit of {STEPS} steps"
            )));
        }
        Ok(())
    }

    /// All that was charged, with a step counted as a byte.
    pub fn spent(&self) -> usize {
        self.bytes.get().saturating_add(self.steps.get())
    }

    fn charge(&self, meter: &Cell<usize>, amount: usize) -> usize {
        (self.interrupt)();
        meter.set(meter.get().saturating_add(amount));
        meter.get()
    }
}

/// Refuses a size past its limit: `within("characters in a file", found, FILE_CHARS)`.
pub fn within(what: &str, found: usize, limit: usize) -> Result<()> {
    if found > limit {
        return Err(Error::limit(format!("found {found} {what}; the limit is {limit}")));
    }
    Ok(())
}

/// Cuts a text that is only shown to people down to `chars` characters, the last three of them dots.
pub fn shortened(text: impl AsRef<str> + Into<String>, chars: usize) -> String {
    let whole = text.as_ref();
    if whole.len() <= chars || whole.chars().nth(chars).is_none() {
        return text.into();
    }
    whole.chars().take(chars.saturating_sub(3)).chain("...".chars()).collect()
}
