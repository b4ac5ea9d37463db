//! The attributes and derives of Warpsmith.
