//! Builds whole projects outside the workspace, as users do.

mod commands;
mod errors;
mod packages;
mod project;
mod rebuilds;
mod settings;
