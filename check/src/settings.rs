//! The environment variables that steer the checker.

use std::env;
use std::time::Duration;

pub const SEED: &str = "WARPSMITH_CHECK_SEED";
pub const MEMORY_LIMIT: &str = "WARPSMITH_CHECK_LIMIT";
pub const SPIN_LIMIT: &str = "WARPSMITH_SPIN_LIMIT";
pub const ALLOW: &str = "WARPSMITH_CHECK_ALLOW";
const OVERFLOW: &str = "WARPSMITH_CHECK_OVERFLOW";
const REPORT: &str = "WARPSMITH_CHECK_REPORT";

pub struct Settings {
    /// Without one, threads and blocks run in order.
    pub seed: Option<u64>,
    pub reports_memory: bool,
    /// Whether integer overflow wraps, as on a GPU, whatever the host's profile says.
    pub wraps: bool,
    /// The most shadow memory for one launch.
    pub shadow_bytes: usize,
    /// How long threads may spin while none gets further.
    pub spin_limit: Duration,
    /// The kernels that may run although they cannot be checked, or not in full.
    allowed: Vec<String>,
}

impl Settings {
    pub fn from_env() -> Result<Self, String> {
        let seconds = |text: &str| Duration::try_from_secs_f64(text.parse().ok()?).ok();
        let mebibytes = |text: &str| text.parse::<usize>().ok()?.checked_mul(1 << 20);
        let report = |text: &str| (text == "memory").then_some(());
        let names = |text: &str| {
            let names = text.split(',').map(|name| name.trim().to_owned());
            (!text.contains(['<', '*'])).then(|| names.collect())
        };
        Ok(Self {
            seed: read(SEED, "a whole number", |text| text.parse().ok())?,
            reports_memory: read(REPORT, "`memory`", report)?.is_some(),
            wraps: read(OVERFLOW, "`wrap`", |text| (text == "wrap").then_some(()))?.is_some(),
            shadow_bytes: read(MEMORY_LIMIT, "a number of MiB", mebibytes)?.unwrap_or(4 << 30),
            spin_limit: read(SPIN_LIMIT, "a number of seconds", seconds)?
                .unwrap_or(Duration::from_secs(2)),
            allowed: read(ALLOW, "a list of names, as `scan,kernels::sum`", names)?
                .unwrap_or_default(),
        })
    }

    /// A name stands for every instance of a kernel whose path ends with it.
    pub fn allows(&self, instance: &str) -> bool {
        let ends_with = |name: &String| {
            let modules = without_generics(instance).strip_suffix(name);
            modules.is_some_and(|modules| modules.is_empty() || modules.ends_with("::"))
        };
        self.allowed.iter().any(ends_with)
    }
}

pub fn without_generics(instance: &str) -> &str {
    instance.split_once('<').map_or(instance, |(path, _)| path)
}

fn read<T>(
    name: &str,
    wanted: &str,
    parse: impl Fn(&str) -> Option<T>,
) -> Result<Option<T>, String> {
    let Some(text) = env::var_os(name).filter(|text| !text.is_empty()) else { return Ok(None) };
    let value = text.to_str().and_then(parse);
    value.map(Some).ok_or_else(|| format!("{name} is {text:?}; set it to {wanted}"))
}
