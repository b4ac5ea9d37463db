//! What the Warpsmith compiler and runtime agree on.
