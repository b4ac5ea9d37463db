//! Makes one image of the compiled units, with the lines that they now have in the source.

use std::collections::{BTreeSet, HashSet};

use warpsmith_image::{Arch, Image, Kernel, Ptx};

use crate::ir::names::NUMBER;
use crate::ir::sites::Sites;
use crate::neutral::checkable;
use crate::stages::Compiled;
use crate::{Options, Result, nvptx, workers};

pub fn link(mut all: Vec<Compiled>, architectures: &[Arch], options: &Options) -> Result<Image> {
    let mut sites = Sites::default();
    let kernels = Vec::from_iter(all.iter().flat_map(|it| kernels(it, &mut sites)));
    // As the crate's records have them: the general entries, the lean ones, and the fused ones.
    let mut order = Vec::from_iter(0..kernels.len());
    order.sort_by_key(|&index| {
        let kernel: &Kernel = &kernels[index];
        (kernel.is_lean(), kernel.fusion().is_some(), &kernel.instance, &kernel.package)
    });

    #[cfg(feature = "vulkan")]
    let spirv = all.iter_mut().map(|it| Some((&*it.unit, it.spirv.take()?))).collect::<Option<_>>();
    #[cfg(feature = "vulkan")]
    let spirv = spirv.map(crate::spirv::link).map(|spirv| warpsmith_image::spirv::Spirv {
        shaders: in_order(spirv.shaders, &order),
        ..spirv
    });

    let surveys = all.iter_mut().filter_map(|it| it.ptx.last_mut());
    let surveys = surveys.filter_map(|object| Some((object.survey.take()?, object.marks)));
    let survey = nvptx::join_surveys(surveys.collect());
    let mut modules = Vec::new();
    for (index, &arch) in architectures.iter().enumerate() {
        let part = |it| nvptx::Part::new(it, index, &mut sites);
        modules.push((arch, Vec::from_iter(all.iter().map(part))));
    }
    let ptx = workers::map(&modules, |(arch, it)| Ok(Ptx { arch: *arch, text: nvptx::link(it)? }))?;
    if let Some(path) = options.dump_ir.as_ref().filter(|_| !architectures.is_empty()) {
        nvptx::dump(
            all.iter_mut().filter_map(|it| it.ptx.last_mut()?.bitcode.take()).collect(),
            path,
        )?;
    }

    let copies = all.iter().filter_map(|it| Some((&*it.unit, it.neutral.checkable.as_ref()?)));
    let warnings = all.iter().flat_map(|it| {
        let each = it.ptx.iter().map(|ptx| &ptx.warnings).chain([&it.neutral.warnings]);
        each.flat_map(|warnings| warnings.texts(&it.unit))
    });
    Ok(Image {
        kernels: in_order(kernels, &order),
        sites: sites.into_vec(),
        is_stateless: all.iter().all(|it| it.neutral.is_stateless),
        ptx,
        checkable: checkable::write(copies, options)?,
        survey,
        warnings: BTreeSet::from_iter(warnings).into_iter().collect(),
        #[cfg(feature = "vulkan")]
        spirv,
        ..Image::default()
    })
}

/// A unit's kernels, with what each architecture has turned out to need.
fn kernels(Compiled { unit, neutral, ptx, .. }: &Compiled, sites: &mut Sites) -> Vec<Kernel> {
    let ids = sites.adopt(&neutral.sites, unit);
    let mut kernels = neutral.kernels.clone();
    for (index, kernel) in kernels.iter_mut().enumerate() {
        for (shared_bytes, stack_bytes) in ptx.iter().map(|object| object.needs[index]) {
            kernel.shared_bytes = kernel.shared_bytes.max(shared_bytes);
            kernel.stack_bytes = kernel.stack_bytes.max(stack_bytes);
        }
        for (maps, has_producers) in ptx.iter().map(|object| &object.tma[index]) {
            if !maps.is_empty() {
                kernel.tensor_maps = maps.clone();
            }
            kernel.has_producers |= has_producers;
        }
        for used in kernel.statics.iter_mut().filter(|used| used.name.contains(NUMBER)) {
            used.name = format!("{}${}", used.name, unit.tag);
        }
        let place = |id: u32| (&sites.get(id).file, sites.get(id).line, sites.get(id).column);
        let mut seen = HashSet::new();
        kernel.bounds_checks.iter_mut().for_each(|id| *id = ids[*id as usize]);
        kernel.bounds_checks.retain(|&id| seen.insert(place(id)));
        kernel.bounds_checks.sort_by_key(|&id| place(id));
    }
    kernels
}

fn in_order<T>(items: Vec<T>, order: &[usize]) -> Vec<T> {
    let mut items = Vec::from_iter(items.into_iter().map(Some));
    order.iter().map(|&index| items[index].take().expect("each comes once")).collect()
}
