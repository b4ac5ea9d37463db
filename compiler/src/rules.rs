//! The form of every rule by which a pass removes, moves, merges or narrows something.
//!
//! A pass lists its rules with [`rules!`] and tries them through [`Rule::first`]. The macro makes a
//! test of each rule, which does not compile until `rule_checks` says what the rule must agree with.
//! The test then runs the real pass, at [`Widths`] that are small enough to try every input.

/// The sizes of integers that the passes reason about, in bits.
#[derive(Clone, Copy, Debug)]
pub struct Widths {
    /// That of `usize` and of pointers.
    pub word: u32,
    /// That of a register.
    pub narrow: u32,
}

impl Widths {
    pub const GPU: Self = Self { word: 64, narrow: 32 };
}

/// One of a family of rules.
pub trait Rule: Copy + std::fmt::Debug + 'static {
    const ALL: &[Self];

    /// The result of the first rule for which `apply` gives one.
    fn first<T>(mut apply: impl FnMut(Self) -> Option<T>) -> Option<T> {
        Self::ALL.iter().find_map(|&rule| {
            let result = apply(rule)?;
            #[cfg(test)]
            crate::rule_checks::note_use(rule);
            Some(result)
        })
    }

    /// Whether any rule `applies`.
    fn any(mut applies: impl FnMut(Self) -> bool) -> bool {
        Self::first(|rule| applies(rule).then_some(())).is_some()
    }
}

/// Declares the one family of rules of a module.
macro_rules! rules {
    ($(#[$doc:meta])* $family:ident { $($(#[$rule_doc:meta])* $rule:ident,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum $family {
            $($(#[$rule_doc])* $rule,)*
        }

        impl $crate::rules::Rule for $family {
            const ALL: &[Self] = &[$(Self::$rule),*];
        }

        #[cfg(test)]
        #[expect(non_snake_case, reason = "each test has its rule's name")]
        mod rule {
            $(#[test] fn $rule() { $crate::rule_checks::Checked::check(super::$family::$rule) })*
        }
    };
}
pub(crate) use rules;
