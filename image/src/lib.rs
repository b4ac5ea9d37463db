//! What the Warpsmith compiler and runtime agree on: the layouts that kernel code shares with
//! both, and the stored form of a compiled kernel crate.
//!
//! This crate is internal to Warpsmith. Prebuilt images hold its types as JSON, so no field, name or
//! meaning can change without a new format in `builder/src/prebuilt/file.rs`.

#![cfg_attr(not(feature = "format"), no_std)]

pub mod abi;
#[cfg(feature = "format")]
mod checkable;
#[cfg(feature = "format")]
mod format;
#[cfg(feature = "format")]
mod home;
pub mod intrinsics;
pub mod layout;
#[cfg(feature = "format")]
pub mod lean;
pub mod retargeted;
#[cfg(feature = "format")]
mod site;
#[cfg(feature = "format")]
pub mod spirv;
#[cfg(feature = "format")]
pub mod survey;
#[cfg(feature = "format")]
mod types;

#[cfg(feature = "format")]
pub use checkable::{Checkable, CheckableFile, CheckableUnit, LOCATION, LOCATION_LINE, OnDemand};
#[cfg(feature = "format")]
pub use format::*;
#[cfg(feature = "format")]
pub use home::{HOME_VARIABLE, home};
#[cfg(feature = "format")]
pub use site::{PanicSite, Placeholder};
#[cfg(feature = "format")]
pub use types::Type;
