//! All that Warpsmith kernel code calls.
