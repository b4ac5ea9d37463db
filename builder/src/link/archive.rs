//! The GNU `ar` archive in which rustc delivers a static library.

use std::collections::HashMap;

const MAGIC: &[u8] = b"!<arch>\n";
const HEADER: usize = 60;

pub struct Archive<'a> {
    /// The bitcode files, each crate before those that it depends on.
    pub members: Vec<Member<'a>>,
    /// The member that defines each external symbol.
    pub symbols: HashMap<&'a [u8], usize>,
}

pub struct Member<'a> {
    pub name: &'a str,
    pub bitcode: &'a [u8],
}

impl<'a> Archive<'a> {
    pub fn parse(bytes: &'a [u8]) -> Option<Self> {
        bytes.starts_with(MAGIC).then_some(())?;
        let (mut members, mut by_offset) = (Vec::new(), HashMap::new());
        let (mut symbol_table, mut long_names) = (&[0u8; 4][..], "");
        let mut offset = MAGIC.len();
        while offset < bytes.len() {
            let header = str::from_utf8(bytes.get(offset..offset + HEADER)?).ok()?;
            let size: usize = header.get(48..58)?.trim().parse().ok()?;
            let contents = bytes.get(offset + HEADER..)?.get(..size)?;
            match header.get(..16)?.trim() {
                "/" => symbol_table = contents,
                "//" => long_names = str::from_utf8(contents).ok()?,
                name if contents.starts_with(b"BC") => {
                    let name = match name.strip_prefix('/') {
                        Some(start) => long_names.get(start.parse().ok()?..)?,
                        None => name,
                    };
                    by_offset.insert(offset, members.len());
                    members.push(Member { name: name.split('/').next()?, bitcode: contents });
                }
                _ => {}
            }
            offset += HEADER + size.next_multiple_of(2);
        }

        let (count, rest) = symbol_table.split_first_chunk()?;
        let (offsets, names) = rest.split_at_checked(4 * u32::from_be_bytes(*count) as usize)?;
        let member = |offset: &[u8; 4]| by_offset.get(&(u32::from_be_bytes(*offset) as usize));
        let entries = names.split(|&byte| byte == 0).zip(offsets.as_chunks().0);
        let symbols = entries.filter_map(|(name, offset)| Some((name, *member(offset)?))).collect();
        Some(Self { members, symbols })
    }
}
