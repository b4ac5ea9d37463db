//! Has `cargo test` compile and run the manual's code. A block that is `ignore`d here quotes a file
//! that is compiled elsewhere, and `tests/pages` checks that it does.

#[doc = include_str!("../README.md")]
struct Readme;

#[doc = include_str!("../CHANGELOG.md")]
struct Changelog;

#[doc = include_str!("../docs/tutorial.md")]
struct Tutorial;

#[doc = include_str!("../docs/one-file.md")]
struct OneFile;

#[doc = include_str!("../docs/kernels.md")]
struct Kernels;

#[doc = include_str!("../docs/views.md")]
struct Views;

#[doc = include_str!("../docs/from-cuda.md")]
struct FromCuda;

#[doc = include_str!("../docs/from-rust-cuda.md")]
struct FromRustCuda;

#[doc = include_str!("../docs/safety.md")]
struct Safety;

#[doc = include_str!("../docs/checking.md")]
struct Checking;

#[doc = include_str!("../docs/memory-and-streams.md")]
struct MemoryAndStreams;

#[cfg(feature = "library")]
#[doc = include_str!("../docs/library.md")]
struct Library;

#[cfg(feature = "library")]
#[doc = include_str!("../docs/matrices.md")]
struct Matrices;

#[cfg(feature = "library")]
#[doc = include_str!("../docs/attention.md")]
struct Attention;

#[cfg(feature = "half")]
#[doc = include_str!("../docs/tiles.md")]
struct Tiles;

#[doc = include_str!("../docs/hardware.md")]
struct Hardware;

#[doc = include_str!("../docs/inline-ptx.md")]
struct InlinePtx;

#[doc = include_str!("../docs/autotuning.md")]
struct Autotuning;

#[doc = include_str!("../docs/pytorch.md")]
struct PyTorch;

#[doc = include_str!("../docs/integrations.md")]
struct Integrations;

#[doc = include_str!("../docs/candle.md")]
struct Candle;

#[doc = include_str!("../docs/generate.md")]
struct Generate;

#[doc = include_str!("../docs/vulkan.md")]
struct Vulkan;

#[doc = include_str!("../docs/vulkan-runtime.md")]
struct VulkanRuntime;

#[doc = include_str!("../docs/building.md")]
struct Building;

#[doc = include_str!("../docs/systems.md")]
struct Systems;

#[doc = include_str!("../docs/shipping.md")]
struct Shipping;

#[doc = include_str!("../docs/cli.md")]
struct Cli;

#[doc = include_str!("../docs/compiler.md")]
struct Compiler;

#[doc = include_str!("../docs/performance.md")]
struct Performance;

#[doc = include_str!("../docs/troubleshooting.md")]
struct Troubleshooting;

#[doc = include_str!("../docs/glossary.md")]
struct Glossary;
