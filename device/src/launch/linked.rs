//! The images that are linked into the program, so that a kernel finds its own.
//!
//! Each lies behind a pointer in one section, which the linker gathers. The macros put one there
//! with `__link_image!`, and the builder does so from an object file of its own.

pub use warpsmith_image::retargeted::Table;

/// The stored form of an image that may be run, or else nothing; and an image's code for the CPU.
#[repr(C)]
pub struct Linked(&'static [u8], Option<&'static Table>);

impl Linked {
    /// # Safety
    /// As for `Kernels::from_bytes`.
    pub const unsafe fn new(bytes: &'static [u8]) -> Self {
        Self(bytes, None)
    }

    /// # Safety
    /// The builder has made the table, for this program.
    pub const unsafe fn retargeted(table: &'static Table) -> Self {
        Self(&[], Some(table))
    }
}

/// Linkers may pad the section with zeros.
pub type Entry = Option<&'static Linked>;

/// Adds an [`Entry`] to the section.
#[doc(hidden)]
#[macro_export]
macro_rules! __link_image {
    ($entry:expr) => {
        const _: () = {
            #[used]
            #[cfg_attr(windows, unsafe(link_section = ".CRT$XPZ_warpsmith_b"))]
            #[cfg_attr(
                target_vendor = "apple",
                unsafe(link_section = "__DATA,__warpsmith,regular,no_dead_strip")
            )]
            #[cfg_attr(
                not(any(windows, target_vendor = "apple")),
                unsafe(link_section = "warpsmith_images")
            )]
            static ENTRY: $crate::launch::linked::Entry = $entry;
        };
    };
}

// Without an entry there would be no section.
__link_image!(None);

#[cfg(not(windows))]
unsafe extern "C" {
    #[cfg_attr(target_vendor = "apple", link_name = "\x01section$start$__DATA$__warpsmith")]
    #[cfg_attr(not(target_vendor = "apple"), link_name = "__start_warpsmith_images")]
    static START: usize;
    #[cfg_attr(target_vendor = "apple", link_name = "\x01section$end$__DATA$__warpsmith")]
    #[cfg_attr(not(target_vendor = "apple"), link_name = "__stop_warpsmith_images")]
    static STOP: usize;
}

// The parts of a section are sorted by what follows the `$`. MinGW's linker drops those that nothing
// names, but for a few of the C runtime's; these sort behind the end of one of its tables.
#[cfg(windows)]
#[unsafe(link_section = ".CRT$XPZ_warpsmith_a")]
static START: usize = 0;
#[cfg(windows)]
#[unsafe(link_section = ".CRT$XPZ_warpsmith_c")]
static STOP: usize = 0;

/// The stored forms of the linked images.
pub fn images() -> impl Iterator<Item = &'static [u8]> {
    all().map(|it| it.0).filter(|bytes| !bytes.is_empty())
}

/// The code that the program's images have for the CPU.
pub fn retargeted() -> impl Iterator<Item = &'static Table> {
    all().filter_map(|it| it.1)
}

fn all() -> impl Iterator<Item = &'static Linked> {
    let addresses = (&raw const START).addr()..(&raw const STOP).addr();
    addresses.step_by(size_of::<Entry>()).filter_map(|address| {
        // SAFETY: the section is constant, and holds nothing but entries and zeros.
        unsafe { core::ptr::with_exposed_provenance::<Entry>(address).read_volatile() }
    })
}
