//! Reads the records that `#[kernel]` leaves in constant memory.

use std::collections::BTreeMap;
use std::mem::offset_of;

use warpsmith_image::abi::{KernelOptions, KernelRecord, ParamInfo, ParamKind};
use warpsmith_image::layout::{FieldInfo, SAMPLE_BYTES, TypeInfo, VariantInfo};
use warpsmith_image::{Kernel, Param, Type};
use warpsmith_llvm::{Layout, Module, Value};

use crate::error::rejected;
use crate::neutral::gather;
use crate::{Error, Options, Result};

/// What the entry needs to know beyond the [`Kernel`].
pub struct Body {
    /// The Rust function that runs one thread.
    pub function: Value,
    /// The same for a lean launch.
    pub lean: Option<Value>,
    /// For each parameter, the alignment of what it points to.
    pub pointee_aligns: Vec<u32>,
}

/// Removes the records. Each instance comes once, in order of name, with its bare name as symbol.
pub fn take(module: &Module, options: &Options) -> Result<Vec<(Kernel, Body)>> {
    let mut found: BTreeMap<_, (Kernel, Body)> = BTreeMap::new();
    for root in module.variables().into_iter().filter(|v| v.section() == gather::KERNELS) {
        root.set_immutable(true);
        let record = Cursor { layout: module.layout(), base: root, offset: 0 }.follow(0);
        let (mut kernel, body) =
            record.and_then(kernel).ok_or(Error::Malformed("a kernel's record".into()))?;
        if options.foreign_abi {
            kernel.options.flags |= KernelOptions::FOREIGN_ABI;
        }
        let key = (kernel.instance.clone(), kernel.package.clone());
        if let Some((twin, _)) = found.get(&key)
            && (twin.fingerprint, &twin.params) != (kernel.fingerprint, &kernel.params)
        {
            return Err(rejected!(
                "two different kernels are both called `{}`; rename one, or depend on only one \
                 version of its crate",
                kernel.instance
            ));
        }
        found.entry(key).or_insert((kernel, body));
        root.delete_global();
    }
    Ok(found.into_values().collect())
}

fn kernel(record: Cursor) -> Option<(Kernel, Body)> {
    let (mut params, mut pointee_aligns) = (Vec::new(), Vec::new());
    for index in 0..record.u64(offset_of!(KernelRecord, param_count))? as usize {
        let info =
            record.follow(offset_of!(KernelRecord, params))?.at(index * size_of::<ParamInfo>());
        params.push(param(info)?);
        pointee_aligns.push(info.u32(offset_of!(ParamInfo, pointee_align))?);
    }
    let kernel = Kernel {
        instance: record.text(offset_of!(KernelRecord, instance))?,
        symbol: record.text(offset_of!(KernelRecord, name))?,
        package: record.text(offset_of!(KernelRecord, package))?,
        cfgs: record.text(offset_of!(KernelRecord, cfgs))?,
        fingerprint: record.u64(offset_of!(KernelRecord, fingerprint))?,
        options: kernel_options(record.at(offset_of!(KernelRecord, options)))?,
        params,
        lean: None,
        shared_bytes: 0,
        stack_bytes: None,
        waits: false,
        pauses: false,
        statics: Vec::new(),
        bounds_checks: Vec::new(),
        tensor_maps: Vec::new(),
        has_producers: false,
    };
    let function = record.follow(offset_of!(KernelRecord, entry))?.base;
    let lean = record.follow(offset_of!(KernelRecord, lean_entry)).map(|entry| entry.base);
    Some((kernel, Body { function, lean, pointee_aligns }))
}

fn param(info: Cursor) -> Option<Param> {
    use ParamKind::*;
    let kind = info.u32(offset_of!(ParamInfo, kind))?;
    Some(Param {
        name: info.text(offset_of!(ParamInfo, name))?,
        ty: plain_type(info.follow(offset_of!(ParamInfo, ty))?)?,
        size: info.u32(offset_of!(ParamInfo, size))?,
        align: info.u32(offset_of!(ParamInfo, align))?,
        kind: [Value, Constant, Read, Exclusive, Aliased]
            .into_iter()
            .find(|&k| k as u32 == kind)?,
    })
}

fn plain_type(info: Cursor) -> Option<Type> {
    let size = info.u64(offset_of!(TypeInfo, size))?;
    let field = |field: Cursor| {
        let ty = plain_type(field.follow(offset_of!(FieldInfo, ty))?)?;
        Some((
            field.text(offset_of!(FieldInfo, name))?,
            field.u64(offset_of!(FieldInfo, offset))?,
            ty,
        ))
    };
    let variant = |variant: Cursor| {
        let sample =
            variant.bytes(offset_of!(VariantInfo, sample), size.min(SAMPLE_BYTES as u64))?;
        Some((variant.text(offset_of!(VariantInfo, name))?, sample))
    };
    Some(Type {
        name: info.text(offset_of!(TypeInfo, name))?,
        size,
        align: info.u64(offset_of!(TypeInfo, align))?,
        digest: info.u64(offset_of!(TypeInfo, digest))?,
        fields: info.list(offset_of!(TypeInfo, fields), size_of::<FieldInfo>(), field)?,
        variants: info.list(offset_of!(TypeInfo, variants), size_of::<VariantInfo>(), variant)?,
    })
}

fn kernel_options(options: Cursor) -> Option<KernelOptions> {
    let triple = |at: usize| Some([options.u32(at)?, options.u32(at + 4)?, options.u32(at + 8)?]);
    Some(KernelOptions {
        block: triple(offset_of!(KernelOptions, block))?,
        max_threads: options.u32(offset_of!(KernelOptions, max_threads))?,
        min_blocks: options.u32(offset_of!(KernelOptions, min_blocks))?,
        cluster: triple(offset_of!(KernelOptions, cluster))?,
        flags: options.u32(offset_of!(KernelOptions, flags))?,
    })
}

/// A place in constant memory.
#[derive(Clone, Copy)]
struct Cursor {
    layout: Layout,
    base: Value,
    offset: usize,
}

impl Cursor {
    fn at(self, offset: usize) -> Self {
        Self { offset: self.offset + offset, ..self }
    }

    fn follow(self, offset: usize) -> Option<Self> {
        let base = self.layout.read_pointer(self.base, (self.offset + offset) as u64)?;
        Some(Self { base, offset: 0, ..self })
    }

    fn u32(self, offset: usize) -> Option<u32> {
        Some(self.layout.read_int(self.base, (self.offset + offset) as u64, 4)? as u32)
    }

    fn u64(self, offset: usize) -> Option<u64> {
        self.layout.read_int(self.base, (self.offset + offset) as u64, 8)
    }

    fn bytes(self, offset: usize, len: u64) -> Option<Vec<u8>> {
        self.layout.read_bytes(self.base, (self.offset + offset) as u64, len)
    }

    fn text(self, offset: usize) -> Option<String> {
        match self.u64(offset + 8)? {
            0 => Some(String::new()),
            len => String::from_utf8(self.follow(offset)?.bytes(0, len)?).ok(),
        }
    }

    /// Reads each item of a `List`, whose items have `size` bytes.
    fn list<T>(
        self,
        offset: usize,
        size: usize,
        item: impl Fn(Self) -> Option<T>,
    ) -> Option<Vec<T>> {
        let indices = 0..self.u64(offset + 8)? as usize;
        indices.map(|index| item(self.follow(offset)?.at(index * size))).collect()
    }
}
