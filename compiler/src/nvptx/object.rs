//! One unit's PTX, taken apart for [`link`](super::link()).

use serde::{Deserialize, Serialize};
use warpsmith_image::survey::Survey;
use warpsmith_image::{PanicSite, TensorMap};

use super::validate::Constant;
use crate::warnings::Warnings;

#[derive(Default, Serialize, Deserialize)]
pub struct Object {
    /// The version and the target.
    pub(super) header: String,
    /// The variables and prototypes.
    pub(super) declarations: Vec<String>,
    /// The functions.
    pub(super) code: String,
    /// The number of each `.file`, and the rest of its line.
    pub(super) files: Vec<(usize, String)>,
    pub(super) sites: Vec<PanicSite>,
    pub(super) constants: Vec<Constant>,
    /// How many marks the survey has made.
    pub marks: u32,
    /// Each kernel's bytes of static shared memory, and of stack.
    pub needs: Vec<(u32, Option<u32>)>,
    /// Each kernel's tensor maps, and whether it has producers.
    pub tma: Vec<(Vec<TensorMap>, bool)>,
    pub warnings: Warnings,
    #[serde(skip)]
    pub survey: Option<Survey>,
    /// The final module, if it is to be dumped.
    #[serde(skip)]
    pub bitcode: Option<Vec<u8>>,
}

impl Object {
    pub(super) fn of(ptx: &str) -> Self {
        let mut object = Self::default();
        let mut lines = ptx.split_inclusive('\n');
        for line in lines.by_ref() {
            object.header += line;
            if line.starts_with(".address_size") {
                break;
            }
        }
        let mut is_in_code = false;
        for line in lines {
            let file = line.strip_prefix("\t.file\t").and_then(|rest| rest.split_once(' '));
            if let Some((Ok(number), rest)) = file.map(|(number, rest)| (number.parse(), rest)) {
                object.files.push((number, rest.into()));
                continue;
            }
            object.code += line;
            is_in_code = is_in_code || line == "{\n";
            if !is_in_code && line.ends_with(";\n") {
                object.declarations.push(object.code.split_off(0).trim_start().into());
            }
        }
        object
    }
}
