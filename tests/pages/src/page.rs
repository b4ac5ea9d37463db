//! What the checks need to know of a Markdown file.

use std::fs;
use std::path::{Path, PathBuf};

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd, TextMergeStream};

pub fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").canonicalize().expect("the repository")
}

pub fn read(path: &str) -> Option<String> {
    fs::read_to_string(root().join(path)).ok()
}

#[derive(Default)]
pub struct Page {
    /// From the root of the repository.
    pub path: String,
    pub text: String,
    pub blocks: Vec<Block>,
    pub links: Vec<String>,
    pub anchors: Vec<String>,
}

pub struct Block {
    pub language: String,
    pub code: String,
    /// The file that a `<!-- from PATH -->` just above the block names.
    pub source: Option<String>,
}

impl Page {
    pub fn open(path: &str) -> Self {
        Self::parse(path, &read(path).expect(path))
    }

    pub fn parse(path: &str, text: &str) -> Self {
        let mut page = Self { path: path.into(), text: text.into(), ..Self::default() };
        let (mut inside, mut source) = (String::new(), None);
        for event in TextMergeStream::new(Parser::new_ext(text, Options::ENABLE_TABLES)) {
            match event {
                Event::Html(html) => {
                    let comment = html.trim().strip_prefix("<!-- from ");
                    source = comment.and_then(|rest| rest.strip_suffix(" -->")).map(String::from);
                }
                Event::Text(text) | Event::Code(text) => inside += &text,
                Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                    page.links.push(dest_url.to_string());
                }
                Event::Start(Tag::CodeBlock(kind)) => {
                    let language = match kind {
                        CodeBlockKind::Fenced(language) => language.to_string(),
                        CodeBlockKind::Indented => String::new(),
                    };
                    page.blocks.push(Block {
                        language,
                        code: String::new(),
                        source: source.take(),
                    });
                    inside.clear();
                }
                Event::Start(Tag::Heading { .. }) => inside.clear(),
                Event::End(TagEnd::Heading(_)) => page.anchors.push(anchor(&inside)),
                Event::End(TagEnd::CodeBlock) => {
                    page.blocks.last_mut().expect("it has started").code = inside.clone();
                }
                _ => {}
            }
        }
        page
    }
}

/// A heading's anchor, on which GitHub and mdBook agree.
fn anchor(heading: &str) -> String {
    let kept = |c: char| c.is_alphanumeric() || matches!(c, ' ' | '-' | '_');
    heading.to_lowercase().replace(|c| !kept(c), "").replace(' ', "-")
}
