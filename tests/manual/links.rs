//! Every link in a page, and every mention of a page in the code, leads somewhere.

use std::fs;
use std::path::{Path, PathBuf};

use legwork_tests::checkout;

/// The text files of the checkout, but for hidden and built ones.
fn sources(folder: &Path) -> Vec<(PathBuf, String)> {
    let mut found = Vec::new();
    for entry in fs::read_dir(folder).unwrap().map(Result::unwrap) {
        let (name, kind) = (entry.file_name().into_string().unwrap(), entry.file_type().unwrap());
        if name.starts_with('.') || ["target", "node_modules"].contains(&name.as_str()) {
            continue;
        }
        if kind.is_dir() {
            found.extend(sources(&entry.path()));
        } else if let Ok(text) = fs::read_to_string(entry.path()) {
            found.push((entry.path(), text));
        }
    }
    found
}

fn is_page(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "md")
}

/// A page's lines that are outside its fenced blocks.
fn prose(page: &str) -> impl Iterator<Item = &str> {
    page.split("```").step_by(2).flat_map(str::lines)
}

/// The anchors of a page's headings, as GitHub spells them.
fn anchors(page: &str) -> Vec<String> {
    let headings = prose(page).filter(|line| line.starts_with('#'));
    let anchor = |heading: &str| {
        let words = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        words.replace(|c: char| !c.is_alphanumeric() && c != '-' && c != '_', "")
    };
    headings.map(anchor).collect()
}

/// The targets of a page's links and pictures, leaving out other sites.
fn links(page: &str) -> Vec<&str> {
    let outside_code = prose(page).flat_map(|line| line.split('`').step_by(2));
    let targets = outside_code.flat_map(|text| text.split("](").skip(1));
    targets.filter_map(|rest| rest.split(')').next()).filter(|to| !to.contains("://")).collect()
}

/// `link` is relative to the folder that holds `page`.
fn leads_somewhere(page: &Path, link: &str) -> bool {
    let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
    let path = if file.is_empty() { page.into() } else { page.with_file_name(file) };
    let has_anchor = |text: String| anchors(&text).iter().any(|found| found == anchor);
    if anchor.is_empty() { path.exists() } else { fs::read_to_string(path).is_ok_and(has_anchor) }
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let mut broken = Vec::new();
    for (path, text) in sources(checkout()).iter().filter(|(path, _)| is_page(path)) {
        let lost = links(text).into_iter().filter(|link| !leads_somewhere(path, link));
        broken.extend(lost.map(|link| format!("{}: {link}", path.display())));
    }
    assert!(broken.is_empty(), "{broken:#?}");
}

#[test]
fn every_page_that_the_code_mentions_exists() {
    let (readme, mut broken) = (checkout().join("README.md"), Vec::new());
    for (path, text) in sources(checkout()).iter().filter(|(path, _)| !is_page(path)) {
        // Tests make up such paths as data, so there only the comments count.
        let has_data = path
            .strip_prefix(checkout())
            .unwrap()
            .iter()
            .any(|part| part == "tests" || part == "fuzz");
        let is_comment = |line: &str| ["//", "#", "--"].iter().any(|mark| line.starts_with(mark));
        let lines = text.lines().filter(|line| !has_data || is_comment(line.trim_start()));
        let words = lines
            .flat_map(|line| line.split(|c: char| !c.is_alphanumeric() && !"/.#-_".contains(c)));
        let mentions = words.filter(|word| word.starts_with("docs/") && word.contains(".md"));
        let lost = mentions.filter(|word| !leads_somewhere(&readme, word.trim_end_matches('.')));
        broken.extend(lost.map(|word| format!("{}: {word}", path.display())));
    }
    assert!(broken.is_empty(), "{broken:#?}");
}

#[test]
fn the_readme_links_to_every_page() {
    let readme = fs::read_to_string(checkout().join("README.md")).unwrap();
    let linked: Vec<_> = links(&readme).into_iter().map(|link| checkout().join(link)).collect();
    let mut pages = sources(&checkout().join("docs"));
    pages.retain(|(path, _)| is_page(path) && !linked.contains(path));
    assert!(pages.is_empty(), "{:#?}", pages.iter().map(|page| &page.0).collect::<Vec<_>>());
}

#[test]
fn a_wrong_file_or_heading_is_noticed() {
    let page = checkout().join("docs/operations.md");
    assert_eq!(
        links("[`a`](b.md#c), `d[0](e)`, ![f](g.svg)\n```\n[h](i)\n```"),
        ["b.md#c", "g.svg"]
    );
    assert!(leads_somewhere(&page, "#6-upgrade-the-runners-when-it-suits-you"));
    assert!(!leads_somewhere(&page, "install.md#upgrades"));
    assert!(!leads_somewhere(&page, "instal.md"));
}
