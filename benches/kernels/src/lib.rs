//! The kernels of the benchmarks, a module for each suite.

#![no_std]

use warpsmith_device as _;
