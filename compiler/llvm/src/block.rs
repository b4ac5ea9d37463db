//! Basic blocks, and the edits of control flow that keep phis right.

use std::collections::HashMap;

use crate::ffi::{self, P, call};
use crate::{Builder, Opcode, Value};

/// A handle to a basic block.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Block(pub(crate) P);

impl Block {
    /// The function that holds the block.
    pub fn function(self) -> Value {
        Value(call!(LLVMGetBasicBlockParent(self.0)))
    }

    /// The block as a terminator's operand.
    pub fn as_value(self) -> Value {
        Value(call!(LLVMBasicBlockAsValue(self.0)))
    }

    /// All instructions, in order.
    pub fn instructions(self) -> Vec<Value> {
        ffi::list(
            call!(LLVMGetFirstInstruction(self.0)),
            |i| call!(LLVMGetNextInstruction(i)),
            Value,
        )
    }

    /// The phis with which the block starts.
    pub fn phis(self) -> Vec<Value> {
        let first = Value::new(call!(LLVMGetFirstInstruction(self.0)));
        std::iter::successors(first, |i| i.next())
            .take_while(|i| i.opcode() == Opcode::Phi)
            .collect()
    }

    /// The first instruction that is no phi.
    pub fn start(self) -> Value {
        let after_phis = self.phis().last().and_then(|phi| phi.next());
        after_phis.unwrap_or_else(|| Value(call!(LLVMGetFirstInstruction(self.0))))
    }

    /// The last instruction of a finished block.
    pub fn terminator(self) -> Value {
        Value::new(call!(LLVMGetBasicBlockTerminator(self.0))).expect("a finished block")
    }

    /// Where control can go next, once for each edge.
    pub fn successors(self) -> Vec<Block> {
        self.terminator().successors()
    }

    /// Where control can come from, once for each edge.
    pub fn predecessors(self) -> Vec<Block> {
        self.as_value()
            .users()
            .into_iter()
            .filter(|u| u.is_instruction())
            .map(Value::block)
            .collect()
    }

    /// Places the block after another in the function's text.
    pub fn move_after(self, other: Block) -> Self {
        call!(LLVMMoveBasicBlockAfter(self.0, other.0));
        self
    }

    /// Deletes a block that nothing refers to.
    pub fn delete(self) {
        call!(LLVMDeleteBasicBlock(self.0));
    }

    /// Rewrites the inputs of all phis; an input mapped to `None` goes. The phis get new handles.
    pub fn edit_phis(self, edit: impl Fn(Value, Block) -> Option<(Value, Block)>) {
        // The C API can neither change nor remove an incoming block.
        for phi in self.phis() {
            let new = Builder::before(phi).phi(phi.ty(), &[]);
            for (value, block) in phi.incoming().into_iter().filter_map(|(v, b)| edit(v, b)) {
                new.add_incoming(value, block);
            }
            phi.replace_with(new);
        }
    }

    /// Moves everything before `instruction`, which is no phi, into a new block, and returns that.
    /// It takes over the predecessors, and has no terminator yet. All values keep their handles.
    pub fn split_before(instruction: Value) -> Block {
        let tail = instruction.block();
        let head = tail.function().append_block().move_after(tail);
        tail.move_after(head);
        for predecessor in tail.predecessors() {
            let terminator = predecessor.terminator();
            for (index, successor) in terminator.successors().into_iter().enumerate() {
                if successor == tail {
                    terminator.set_successor(index, head);
                }
            }
        }
        let builder = Builder::at_end(head);
        let first = || Value(call!(LLVMGetFirstInstruction(tail.0)));
        while first() != instruction {
            builder.insert(first().detach());
        }
        head
    }

    /// Copies blocks within their function. Edges that leave them are added to their targets' phis,
    /// so values may be used outside only through those phis. Returns the copies of the blocks and
    /// of their instructions.
    pub fn duplicate_all(blocks: &[Block]) -> (HashMap<Block, Block>, HashMap<Value, Value>) {
        Self::duplicate_into(blocks, blocks[0].function(), HashMap::new())
    }

    /// The same into any function, with `values` already replaced.
    pub fn duplicate_into(
        blocks: &[Block],
        function: Value,
        mut values: HashMap<Value, Value>,
    ) -> (HashMap<Block, Block>, HashMap<Value, Value>) {
        let mut copies = HashMap::new();
        for &block in blocks {
            let copy = function.append_block();
            copies.insert(block, copy);
            values.insert(block.as_value(), copy.as_value());
            let builder = Builder::at_end(copy);
            for instruction in block.instructions() {
                let new = match instruction.opcode() {
                    Opcode::Phi => builder.phi(instruction.ty(), &[]),
                    _ => builder.insert(instruction.duplicate()),
                };
                values.insert(instruction, new);
            }
        }
        let mapped = |value: Value| values.get(&value).copied().unwrap_or(value);
        for &block in blocks {
            for instruction in block.instructions() {
                let new = values[&instruction];
                if instruction.opcode() == Opcode::Phi {
                    for (value, from) in instruction.incoming() {
                        new.add_incoming(mapped(value), copies.get(&from).copied().unwrap_or(from));
                    }
                } else {
                    for (index, operand) in instruction.operands().into_iter().enumerate() {
                        new.set_operand(index, mapped(operand));
                    }
                }
            }
            for exit in block.successors().into_iter().filter(|s| !copies.contains_key(s)) {
                for phi in exit.phis() {
                    let value = phi.incoming_from(block).expect("an input for each edge");
                    phi.add_incoming(mapped(value), copies[&block]);
                }
            }
        }
        (copies, values)
    }
}
