//! The name of a kernel, from which it can be written again.

use std::collections::HashSet;
use std::fmt;
use std::num::ParseIntError;
use std::str::FromStr;

use crate::Kernel;

/// A kernel's seed and number, and the cuts that have made it smaller: `1-17`, or `1-17-4-30`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Recipe {
    /// Chooses among all kernels.
    pub seed: u32,
    /// Chooses among those of a seed.
    pub number: u32,
    /// Each replaces one part of the source with something simpler.
    pub cuts: Vec<u32>,
}

impl Recipe {
    /// The seed of its source and of its inputs, which no cut changes.
    pub fn state(&self) -> u64 {
        u64::from(self.seed) << 32 | u64::from(self.number)
    }

    /// The same, with more cuts.
    pub fn with(&self, cuts: &[u32]) -> Self {
        Self { cuts: [&self.cuts, cuts].concat(), ..*self }
    }

    /// The length of its source.
    pub fn size(&self) -> usize {
        Kernel::new(self).source.len()
    }

    /// Each further cut that gives another, shorter source; the deepest first.
    pub fn further_cuts(&self) -> Vec<u32> {
        let (whole, mut seen) = (Kernel::new(self), HashSet::new());
        let mut cuts: Vec<_> = (0..whole.cuts)
            .filter_map(|cut| {
                let source = Kernel::new(&self.with(&[cut])).source;
                let size = source.len();
                (size < whole.source.len() && seen.insert(source)).then_some((size, cut))
            })
            .collect();
        cuts.sort();
        cuts.into_iter().map(|(_, cut)| cut).collect()
    }
}

impl fmt::Display for Recipe {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}-{}", self.seed, self.number)?;
        self.cuts.iter().try_for_each(|cut| write!(f, "-{cut}"))
    }
}

impl FromStr for Recipe {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let numbers: Result<Vec<u32>, ParseIntError> = text.split('-').map(str::parse).collect();
        match numbers.as_deref() {
            Ok([seed, number, cuts @ ..]) => {
                Ok(Self { seed: *seed, number: *number, cuts: cuts.to_vec() })
            }
            _ => Err(format!("`{text}` names no kernel; write its seed and number, as in `1-17`")),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cuts_lead_to_an_empty_kernel_that_takes_the_same_inputs() {
        for number in 0..20 {
            let mut recipe = Recipe { seed: 1, number, cuts: Vec::new() };
            let whole = Kernel::new(&recipe);
            while let Some(&cut) = recipe.further_cuts().first() {
                recipe = recipe.with(&[cut]);
            }
            let least = Kernel::new(&recipe.to_string().parse().unwrap());
            assert!(!least.source.contains("h = h") && !least.source.contains("mix"));
            assert_eq!((least.uniform, least.own), (whole.uniform, whole.own));
        }
    }
}
