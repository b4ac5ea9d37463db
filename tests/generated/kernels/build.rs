//! Writes the kernels' source.

use std::path::Path;
use std::{env, fs};

fn main() {
    let path = Path::new(&env::var("OUT_DIR").unwrap()).join("kernels.rs");
    fs::write(path, writer::Plan::from_environment().source()).unwrap();
}
