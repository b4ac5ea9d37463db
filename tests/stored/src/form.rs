//! What is stored, and what stored code assumes of the host, are as in the newest format.

use std::mem::offset_of;

use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use warpsmith_image::abi::{
    Fault, KernelOptions, LaunchState, MAP_LONGEST_AXIS, PRODUCERS, ParamKind,
};
use warpsmith_image::lean::{Fusion, Operation, SIZE_BITS, Term};
use warpsmith_image::spirv::{Data, Extra, Feature, Header, PUSH_BYTES, Shader, Shape};
use warpsmith_image::{ArchVariant, Image, Retargeted, TensorMap};

use crate::SAMPLES;

macro_rules! output {
    ($name:literal) => {
        include_bytes!(concat!(env!("OUT_DIR"), "/", $name))
    };
}

fn newest() -> Image {
    Image::decode(SAMPLES[SAMPLES.len() - 1]).unwrap()
}

#[harness::test(only(Cpu))]
fn the_newest_sample_would_be_written_as_it_is() {
    let json = |bytes: &[u8]| serde_json::from_slice::<Value>(bytes).unwrap();
    assert!(json(output!("stored.json")) == json(output!("rewritten.json")), "a field has changed");

    // It has one of each structure, so that this holds of them all.
    let Image { kernels, sites, spirv, .. } = newest();
    assert!(kernels.iter().any(|it| it.fusion().is_some()) && !sites.is_empty());
    assert!(kernels.iter().any(|it| !it.statics.is_empty()));
    assert!(spirv.unwrap().shaders.iter().flatten().any(|it| it.code.len() > 1));
}

#[harness::test(only(Cpu))]
fn each_enum_has_its_variants() {
    fn variants<T: DeserializeOwned>() -> String {
        let error = serde_json::from_str::<T>("\"\"").err().unwrap().to_string();
        Vec::from_iter(error.split('`').skip(3).step_by(2)).join(" ")
    }
    assert_eq!(variants::<ArchVariant>(), "Base Family Specific");
    assert_eq!(variants::<ParamKind>(), "Value Constant Read Exclusive Aliased");
    assert_eq!(variants::<Term>(), "Constant Argument Extent Threads Blocks Apply");
    assert_eq!(
        variants::<Operation>(),
        "WrappingAdd WrappingSub WrappingMul SaturatingAdd SaturatingMul Div And Min Max Magnitude \
         Log Reciprocal"
    );
    assert_eq!(
        variants::<Feature>(),
        "Int8 Int16 Float16 Float64 Storage8 Storage16 BufferAtomics64 SharedAtomics64 DeviceScope \
         SubgroupBallot SubgroupShuffle"
    );
    assert_eq!(
        variants::<Extra>(),
        "SpecialValues Subnormals RoundToEven Fma AtomicAdd Fuses MaximalReconvergence \
         SubgroupUniformControlFlow Hardware Matrices Bf16Matrices"
    );
}

#[harness::test(only(Cpu))]
fn what_code_shares_with_the_host_has_its_layout() {
    macro_rules! layout {
        ($type:ty: $($field:ident)*) => { [$(offset_of!($type, $field),)* size_of::<$type>()] };
    }
    assert_eq!(layout!(LaunchState: fault claimed barrier stop), [0, 8, 12, 16, 24]);
    assert_eq!(
        layout!(Fault: ready site tag block thread values line column file_len text_len text waiter),
        [0, 4, 8, 16, 28, 40, 72, 76, 80, 84, 88, 1024, 1032]
    );
    assert_eq!(layout!(Header: state tag grid_x first_block), [0, 8, 16, 20, 24]);
    assert_eq!((PUSH_BYTES, Data::ALIGN, Fault::FORMATTED), (128, 256, u32::MAX));

    type O = KernelOptions;
    let flags = [O::COOPERATIVE, O::GENERIC, O::FOREIGN_ABI, O::LINE, O::PLANE, O::OVERLAP];
    assert_eq!((flags, O::EXACT_STORES, O::SPACE), ([1, 2, 4, 8, 16, 64], 128, 256));

    let shape = Shape { block: [3, 4, 5], shared_bytes: 6, subgroup_size: 8, data: 9 << 32 | 7 };
    let shader = Shader { uses_warps: true, ..Shader::default() };
    assert_eq!(shape.constants(&shader), [64, 1, 1, 3, 4, 5, 8, 6, 7, 9]);
}

/// The sample has no code for `sm_90a`, which alone takes these.
#[harness::test(only(Cpu))]
fn a_tensor_map_has_its_form() {
    let (one, word) = (json!({"Constant": 1}), json!({"Argument": [8, 8]}));
    let stored = json!({
        "element_bytes": 2, "box_rows": 64, "is_written": false, "address": word,
        "shape": [word, word, one, one, one], "strides": [one, word, one, one, one],
    });
    assert_eq!(json!(serde_json::from_value::<TensorMap>(stored.clone()).unwrap()), stored);
    assert_eq!((TensorMap::BYTES, PRODUCERS, MAP_LONGEST_AXIS), (128, 128, 0x7fff_fc00));
}

/// No kernel of the sample has one.
#[harness::test(only(Cpu))]
fn a_fork_has_its_form() {
    let fork = json!({"package": "glam", "place": "src/f32.rs:7"});
    let stored = json!({"digest": 0, "kernels": [["round", fork]]});
    assert_eq!(json!(serde_json::from_value::<Retargeted>(stored.clone()).unwrap()), stored);
}

#[harness::test(only(Cpu))]
fn the_terms_of_a_lean_entry_have_their_meaning() {
    use Operation::*;
    assert_eq!([Div.apply(7, 0), Magnitude.apply(0xfe, 8), Log.apply(5, 0)], [7, 2, 3]);
    assert_eq!(Reciprocal.apply(7, 32), 0x2492_4925);
    let fusion = Fusion { axis: 0, width: 4, step: 32, lead: 3, has_loops: false };
    assert_eq!([125, 126].map(|launched| fusion.threads(launched)), [32, 64]);
    assert_eq!((SIZE_BITS, Fusion::POSITION), (31, 3));
}

/// Only a GPU can launch PTX, but the host passes it what today's compiler would have it take.
#[harness::test(only(Cpu))]
fn an_entry_takes_the_parameters_that_it_did() {
    let parameters = |image: &Image, instance: &str| {
        let kernel = image.kernels.iter().find(|it| it.instance == instance && !it.is_lean());
        let symbol = &kernel.unwrap().symbol;
        let (_, rest) = image.ptx[0].text.split_once(&format!(".entry {symbol}(")).unwrap();
        let list = rest.split_once(')').unwrap().0.replace(symbol, "");
        // Which pointers the compiler knows to be global, and how aligned, is its own affair.
        let shape = |text: &str| {
            let words = Vec::from_iter(text.split_whitespace());
            let kept = if text.contains(".ptr") { &words[..2] } else { &words[..words.len() - 1] };
            kept.join(" ") + text.find('[').map_or("", |at| &text[at..])
        };
        Vec::from_iter(list.split(',').map(shape))
    };
    let (sample, today) = (newest(), Image::decode(output!("today.sample")).unwrap());
    for kernel in &sample.kernels {
        assert_eq!(parameters(&sample, &kernel.instance), parameters(&today, &kernel.instance));
    }
}
