//! A whole kernel: its phases, its exchanges and its entry.

use crate::writer::{Writer, mentions};
use crate::{Argument, Recipe};

/// The parameters of the last phase, and of the functions that it calls.
pub const PARAMETERS: &str = "x: &[u32], p: &Params, a: &[Global<u32>], c: &mut Frame, t: u32";

/// The kernel that a program is an instance of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Entry {
    /// It has no view, and so no lean entry.
    Free,
    /// The same with a fixed block, which changes what the compiler knows about indices.
    Fixed,
    /// It takes a `Disjoint`, and so is compiled twice.
    Lean,
    /// It takes a `Disjoint`, and has a block for which there is no lean entry.
    General,
}

impl Entry {
    pub(crate) fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }

    /// Whether its program's enums and structs are in a buffer.
    pub fn has_frames(self) -> bool {
        matches!(self, Self::Lean | Self::General)
    }
}

/// A kernel, and what a test must know to run it.
pub struct Kernel {
    /// The items of its `impl Program`.
    pub source: String,
    /// What it is an instance of.
    pub entry: Entry,
    /// The meaning of the words in `u`.
    pub uniform: Vec<Argument>,
    /// The meaning of the words in `q`.
    pub own: Vec<Argument>,
    /// Whether every Vulkan device computes it exactly.
    pub is_portable: bool,
    /// The number of cuts that it offers.
    pub(crate) cuts: u32,
}

impl Kernel {
    /// Writes it.
    pub fn new(recipe: &Recipe) -> Self {
        use Entry::*;
        let mut writer = Writer::new(recipe);
        let entry =
            writer.pick(&[Free, Free, Free, Free, Fixed, Fixed, Fixed, Lean, General, General]);
        writer.has_frame = entry.has_frames();
        writer.uniformity = writer.pick(&[0, 0, 2, 4]);
        writer.width = writer.pick(&[2, 3, 3, 3, 3, 4, 5, 5, 6, 7]);
        let source = indent(&(writer.start() + &writer.finish()));
        let Writer { uniform, own, is_inexact, offered, .. } = writer;
        Self { source, entry, uniform, own, is_portable: !is_inexact, cuts: offered }
    }
}

impl Writer {
    /// The phases that end in an exchange.
    fn start(&mut self) -> String {
        let (mut steps, mut calls) = (Vec::new(), String::new());
        for _ in 0..self.pick(&[0, 0, 0, 0, 0, 0, 0, 0, 0, 1, 1, 2]) {
            let (body, exchange) = (self.body(|writer| writer.block(1, 1)), self.exchange());
            let step = self.cut(format!("(|x, p, t, mut h| {{\n{body}}}, {exchange}),\n"), &[""]);
            if !step.is_empty() {
                let phase = format!("const {{ Self::STEPS[{}].0 }}", steps.len());
                calls += &format!("let h = {exchange}.apply({phase}(x, p, t, h));\n");
                steps.push(step);
            }
        }
        if steps.is_empty() {
            return calls;
        }
        format!(
            "const STEPS: &[(Phase, Exchange)] = &[\n{}];
#[inline(always)]
fn start(x: &[u32], p: &Params, t: u32, h: u32) -> u32 {{\n{calls}h\n}}\n",
            steps.concat()
        )
    }

    fn finish(&mut self) -> String {
        (self.may_panic, self.has_arguments) = (true, true);
        let body = self.body(Self::themed);
        format!(
            "#[inline(always)]
fn finish({PARAMETERS}, u: Uniform, q: &Own, mut h: u32) -> u32 {{\n{body}}}\n"
        )
    }

    /// The body of a function of `h`, with the variables that its `statements` turn out to use.
    pub fn body(&mut self, statements: impl FnOnce(&mut Self) -> String) -> String {
        let variables = [
            ("w", "u32", "h ^ p.word as u32"),
            ("s", "i64", "(h as i32 as i64).wrapping_mul(p.word as i64) >> (t % 64)"),
        ];
        let declare =
            |(name, ty, value)| (String::from(name), format!("let mut {name}: {ty} = {value};\n"));
        let outer = (
            std::mem::replace(&mut self.prologue, variables.map(declare).into()),
            std::mem::replace(&mut self.variables, variables.map(|v| (v.0.into(), v.1)).into()),
            std::mem::take(&mut self.counters),
        );
        let mut text = statements(self);
        for (name, ..) in variables {
            if text.contains(&format!(" {name} = ")) {
                text += &format!("h = {name}.mix(h);\n");
            }
        }
        let used = self.prologue.iter().filter(|(name, _)| mentions(&text, name));
        let prologue: String = used.map(|(_, declaration)| declaration.as_str()).collect();
        (self.prologue, self.variables, self.counters) = outer;
        prologue + &text + "h\n"
    }

    fn exchange(&mut self) -> String {
        let (near, odd) = (1 + self.below(3), 1 + 2 * self.below(16));
        let choices = [
            format!("Up({near})"),
            format!("Down({near})"),
            format!("Xor({near})"),
            "ShuffleByValue".into(),
            "Ballot".into(),
            "WarpMax".into(),
            "WarpScan".into(),
            format!("Permute({odd})"),
            format!("Permute({odd})"),
            "Histogram".into(),
            "Count".into(),
            "BlockSum".into(),
        ];
        format!("Exchange::{}", self.pick(&choices))
    }
}

fn indent(text: &str) -> String {
    let mut depth = 1;
    let indented = |line: &str| {
        depth -= usize::from(line.starts_with('}'));
        let line = format!("{}{line}\n", "    ".repeat(depth));
        depth += usize::from(line.ends_with("{\n"));
        line
    };
    text.lines().map(indented).collect()
}
