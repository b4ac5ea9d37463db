//! The archive in which rustc delivers a static library.

use std::collections::HashMap;

use object::read::archive::ArchiveFile;

pub struct Archive<'a> {
    /// The bitcode files, each crate before those that it depends on.
    pub members: Vec<Member<'a>>,
    /// The member that defines each external symbol.
    pub symbols: HashMap<&'a [u8], usize>,
}

pub struct Member<'a> {
    pub name: &'a [u8],
    pub bitcode: &'a [u8],
}

impl<'a> Archive<'a> {
    pub fn parse(bytes: &'a [u8]) -> object::Result<Self> {
        let file = ArchiveFile::parse(bytes)?;
        let (mut members, mut by_range) = (Vec::new(), HashMap::new());
        for member in file.members() {
            let member = member?;
            let bitcode = member.data(bytes)?;
            if bitcode.starts_with(b"BC") {
                by_range.insert(member.file_range(), members.len());
                members.push(Member { name: member.name(), bitcode });
            }
        }
        let mut symbols = HashMap::new();
        for symbol in file.symbols()?.into_iter().flatten() {
            let symbol = symbol?;
            let owner = by_range.get(&file.member(symbol.offset())?.file_range());
            symbols.extend(owner.map(|&owner| (symbol.name(), owner)));
        }
        Ok(Self { members, symbols })
    }
}
