//! The devices, buffers, streams and launches of Warpsmith.
