//! Builds whole projects outside the workspace, as users do.

mod commands;
mod errors;
mod features;
mod forks;
mod inspect;
mod one_file;
mod packages;
mod prebuilt;
mod primitive;
mod programs;
mod project;
mod rebuilds;
mod settings;
