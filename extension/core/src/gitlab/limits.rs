//! The limits of this dialect. Those that all dialects share are in `budget`.

/// Scalars and collections in one file, with aliases counted as expanded.
pub const FILE_VALUES: usize = 500_000;
/// Included files, repeats counted.
pub const INCLUDES: usize = 150;
/// Steps in one chain of `extends`.
pub const EXTENDS_STEPS: usize = 11;
/// Levels of nested lists that are flattened.
pub const LIST_LEVELS: usize = 10;
/// Functions after one input.
pub const INPUT_FUNCTIONS: usize = 3;
/// Jobs that one `parallel` generates.
pub const PARALLEL_JOBS: usize = 200;
/// Characters in a job's key, in the name of a needed job or of a variable, or in a resource group.
pub const NAME_CHARS: usize = 255;
/// Needs of one job, unless the context has a `needs_limit`.
pub const NEEDS: usize = 50;
/// Tags of one job.
pub const TAGS: usize = 49;
/// Variables that one job takes from dotenv reports.
pub const DOTENV_VARIABLES: usize = 50_000;
/// Tokens in one `if`.
pub const EXPRESSION_TOKENS: usize = 99;
/// Characters in a `regexp` of `changes` or `exists`.
pub const REGEXP_CHARS: usize = 255;
/// Automatic retries of one job.
pub const RETRIES: u32 = 2;
/// The `timeout` of a job that gives none, in seconds.
pub const DEFAULT_TIMEOUT: u32 = 3600;
/// The longest `timeout`, in seconds.
pub const TIMEOUT: u32 = 30 * 86_400;
/// The longest `start_in`, in seconds.
pub const START_IN: u32 = 7 * 86_400;
/// Jobs whose errors one refusal reports.
pub const REPORTED_JOBS: usize = 20;
