//! Decides each `cfg` as for the host, unless it names the GPU.

use std::collections::BTreeSet;

use proc_macro2::{Delimiter, TokenStream, TokenTree};

use super::tokens::{Attribute, is, macro_call};
use crate::cfg;

/// Each is `name` or `name="value"`.
#[derive(Clone)]
pub struct Cfgs(pub BTreeSet<String>);

impl<'a> FromIterator<&'a str> for Cfgs {
    fn from_iter<I: IntoIterator<Item = &'a str>>(all: I) -> Self {
        Self(all.into_iter().map(String::from).collect())
    }
}

/// Whether a condition tells the GPU from the host. Any other is decided as for the host, so that
/// both get the same items.
pub fn is_about_gpu(condition: &TokenStream) -> bool {
    let text = condition.to_string().replace(' ', "");
    ["target_os=\"cuda", "target_arch=\"nvptx", "target_feature=\"compute_"]
        .iter()
        .any(|test| text.contains(test))
}

/// The conditions of the attribute or macro call that `tokens` start with.
pub fn conditions(tokens: &[TokenTree]) -> Vec<Vec<TokenTree>> {
    let attribute = Attribute::at(tokens).and_then(|it| Some((it.name, it.arguments?)));
    let Some((name, list)) = attribute.or(macro_call(tokens).map(|(name, it)| (name, it.clone())))
    else {
        return Vec::new();
    };
    let list = Vec::from_iter(list.stream());
    match name.as_str() {
        "cfg" | "cfg_attr" => vec![list.into_iter().take_while(|token| !is(token, ",")).collect()],
        "cfg_select" => {
            let arrows = (1..list.len()).filter(|&at| is(&list[at - 1], "=") && is(&list[at], ">"));
            let ends_arm = |token: &TokenTree| {
                is(token, ",")
                    || matches!(token, TokenTree::Group(it) if it.delimiter() == Delimiter::Brace)
            };
            let arms = arrows.filter_map(|at| list[..at - 1].rsplit(ends_arm).next());
            arms.filter(|arm| !arm.iter().any(|token| is(token, "_"))).map(Vec::from).collect()
        }
        _ => Vec::new(),
    }
}

impl Cfgs {
    /// The host's answer, unless the GPU is to give its own or a macro has yet to fill in a part.
    pub fn decide(&self, condition: &[TokenTree]) -> Option<bool> {
        let stream = TokenStream::from_iter(condition.iter().cloned());
        cfg::value(condition, &|it| self.test(it, false))
            .filter(|_| !is_about_gpu(&stream) && !stream.to_string().contains('$'))
    }

    /// Whether an item with this condition may be compiled for the GPU.
    pub fn allow(&self, condition: &TokenStream) -> bool {
        let (list, on_gpu) = (Vec::from_iter(condition.clone()), is_about_gpu(condition));
        !cfg::each(&list, &|it| self.test(it, on_gpu)).contains(&Some(false))
    }

    /// The same for an item, by its attributes.
    pub fn allow_item(&self, tokens: &[TokenTree]) -> bool {
        if !self.0.contains("test") && Attribute::all(tokens).any(|it| it.name == "test") {
            return false;
        }
        let conditions = Attribute::all(tokens).filter(|attribute| attribute.name == "cfg");
        conditions.filter_map(|attribute| attribute.arguments).all(|it| self.allow(&it.stream()))
    }

    /// `None` where it depends on the GPU's architecture.
    fn test(&self, condition: &[TokenTree], on_gpu: bool) -> Option<bool> {
        let text = String::from_iter(condition.iter().map(ToString::to_string));
        match text.as_str() {
            "true" => Some(true),
            "target_os=\"cuda\"" | "target_arch=\"nvptx64\"" => Some(true),
            "unix" | "windows" if on_gpu => Some(false),
            _ if on_gpu && text.starts_with("target_") => None,
            _ => Some(self.0.contains(&text)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_host_decides_unless_the_gpu_is_named() {
        let cfgs = Cfgs::from_iter(["unix", "test", r#"feature="a""#]);
        for (condition, wanted) in [
            (r#"all(unix, test, not(feature = "b"),)"#, true),
            (r#"any(windows, feature = "b", false)"#, false),
            ("any()", false),
            (r#"not(target_os = "cuda")"#, false),
            (r#"all(target_arch = "nvptx64", feature = "a", not(unix))"#, true),
            (r#"not(target_feature = "compute_80")"#, true),
            (r#"all(target_feature = "compute_80", feature = "b")"#, false),
        ] {
            assert_eq!(cfgs.allow(&condition.parse().unwrap()), wanted, "{condition}");
        }
    }
}
