//! A user's own types and operators for the kernel library.

#![no_std]

use warpsmith_kernels as _;
