//! The gateway among programs that others wrote. Each test is skipped unless those are installed.

mod guide;
mod python;
mod s3;
mod seaweed;
