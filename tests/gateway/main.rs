//! `legwork-gitlab`, driven by a scripted runner. It always runs as a role with only its own grant.

mod artifacts;
mod cleaning;
mod commands;
mod faults;
mod fixture;
mod jobs;
mod logs;
mod outside;
mod secrets;
