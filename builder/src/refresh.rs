//! Gives `include_kernels!` the image for the features that the host has now.
//!
//! cargo does not run a build script again when the features of a dependency change, as they may
//! between `cargo run` and `cargo test`. It does compile the program again. So the script leaves a
//! recipe, and the macro starts the script's program to follow it. That is also how kernels come to
//! be compiled if the script last ran for `cargo check`.

use std::env;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::compile::{BuildScript, Inputs, Invocation, OuterCargo};
use crate::error::{IoContext, Result};
use crate::outputs::Outputs;
use crate::plan::Plan;
use crate::requests::{self, Reply};
use crate::{CudaBuilder, files, prebuilt};

#[derive(Serialize, Deserialize)]
pub struct Recipe {
    pub builder: CudaBuilder,
    pub script: BuildScript,
    /// The run of cargo that ran the script.
    pub run: Option<String>,
    /// The digest of that run's host build.
    pub host: String,
}

/// Follows the recipe that lies beside `image`.
pub fn follow(image: &Path) -> Result<Reply> {
    let recipe: Recipe = files::read_recipe(&image.with_extension("recipe"))?;
    let builder = recipe.builder.clone();
    let (path, inputs) = recipe.follow()?;
    // The script has given those of its own image.
    let warnings = if path == image { Vec::new() } else { builder.warnings(&path) };
    Ok(Reply::Image { path, inputs, warnings })
}

impl Recipe {
    /// Stores the recipe beside the image.
    pub fn publish(&self, outputs: &Outputs) -> Result<()> {
        files::write(&outputs.image.with_extension("recipe"), files::json(self)?)?;
        requests::announce_program(&self.script)
    }

    /// Gives the image, and the inputs of it that cargo does not know yet.
    fn follow(self) -> Result<(PathBuf, Inputs)> {
        let Self { builder, script, run, host } = self;
        env::set_current_dir(&script.manifest_dir).context("open", &script.manifest_dir)?;
        let (out_dir, first) = (script.out_dir.clone(), builder.outputs_in(&script.out_dir)?);
        let made_from = first.made_from();

        // Without a cargo, this is an editor or a compile server. The first launch still compares.
        let cargo = OuterCargo::find()?;
        if made_from.is_some() && cargo.as_ref().is_none_or(|now| Some(&now.run) == run.as_ref()) {
            return Ok((first.image, Inputs::default()));
        }
        let invocation = Invocation::of_build_script(script, cargo.as_ref())?;
        let plan = Plan::new(&builder, &invocation)?;
        if made_from.is_some() && plan.host.digest() == host {
            return Ok((first.image, Inputs::default()));
        }

        let outputs = builder.outputs_in(&out_dir.join(plan.host.digest()))?;
        let _lock = outputs.lock()?;
        // To cargo, a file that is newer than the start of rustc calls for another run.
        let (_, earlier) = files::version(&first.image.with_extension("recipe"))?;
        if let Some(inputs) = prebuilt::find(&plan, &builder.image_name()?, &outputs)? {
            outputs.backdate(earlier)?;
            return Ok((outputs.image, inputs));
        }
        let Some(bitcode) = plan.compile(None)? else {
            return Ok((first.image, Inputs::default()));
        };
        let digest = bitcode.digest(&builder)?;
        if made_from.as_ref() == Some(&digest) {
            return Ok((first.image, Inputs::default()));
        }
        if outputs.made_from().as_ref() != Some(&digest) {
            outputs.unseal()?;
            bitcode.write(&bitcode.options, &outputs)?;
            outputs.seal(&digest)?;
            outputs.backdate(earlier)?;
        }
        Ok((outputs.image, bitcode.built.inputs))
    }
}
