//! Keeps each part's figures, and draws all that are kept as a table and a plot.

use std::fs;
use std::path::Path;

use legwork_tests::checkout;

use crate::figure::Figure;

pub fn store(folder: &Path, part: &str, figures: &[Figure]) {
    fs::create_dir_all(folder).unwrap();
    let json = serde_json::to_string_pretty(figures).unwrap();
    fs::write(folder.join(format!("{part}.json")), json).unwrap();
}

/// With `publish`, the manual gets them too.
pub fn render(folder: &Path, parts: &[&str], publish: bool) {
    let mut figures = Vec::new();
    for &part in parts {
        if let Ok(json) = fs::read(folder.join(format!("{part}.json"))) {
            let stored: Vec<Figure> = serde_json::from_slice(&json).unwrap();
            figures.extend(stored.into_iter().map(|figure| (part, figure)));
        }
    }
    if figures.is_empty() {
        return println!("no figures are stored in {}", folder.display());
    }
    let (table, plot) = (table(&figures), plot(&figures));
    let pictures = figures.iter().map(|(_, figure)| figure.picture.as_str());
    let pictures = Vec::from_iter(pictures.filter(|picture| !picture.is_empty())).join("\n");
    fs::write(folder.join("performance.md"), format!("{table}\n{pictures}")).unwrap();
    fs::write(folder.join("performance.svg"), &plot).unwrap();
    println!("the table and the plot are in {}", folder.display());
    if publish {
        let page = checkout().join("docs/performance.md");
        let text = fs::read_to_string(&page).unwrap();
        fs::write(&page, filled(&filled(&text, "figures", &table), "pictures", &pictures)).unwrap();
        fs::write(page.with_extension("svg"), plot).unwrap();
        println!("and in {}", page.display());
    }
}

/// The page with this text between the two comments that name a section.
fn filled(page: &str, section: &str, text: &str) -> String {
    let (start, end) = (format!("<!-- {section} -->\n"), format!("<!-- end of {section} -->\n"));
    let (before, _) = page.split_once(&start).unwrap_or_else(|| panic!("the page lacks {start}"));
    let (_, after) = page.split_once(&end).unwrap_or_else(|| panic!("the page lacks {end}"));
    [before, &start, text, &end, after].concat()
}

fn table(figures: &[(&str, Figure)]) -> String {
    let mut table =
        "| part | work | measured | target | | from |\n|---|---|---|---|---|---|\n".to_owned();
    for (part, figure) in figures {
        let Figure { work, detail, .. } = figure;
        let (measured, wanted, verdict) = (figure.measured(), figure.wanted(), figure.verdict());
        table += &format!("| `{part}` | {work} | {measured} | {wanted} | {verdict} | {detail} |\n");
    }
    table
}

/// A bar for each target, from the target to the figure, on a scale of doublings.
fn plot(figures: &[(&str, Figure)]) -> String {
    const ROW: usize = 20;
    const TOP: usize = 50;
    let x = |margin: f64| 660.0 + 50.0 * margin.log2().clamp(-3.0, 3.0);
    let bars: Vec<(&Figure, f64)> =
        figures.iter().filter_map(|(_, figure)| Some((figure, figure.margin()?))).collect();
    let bottom = TOP + ROW * bars.len();
    let mut svg = format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 1000 {}" font-family="sans-serif" font-size="12">
<rect width="100%" height="100%" fill="white"/>
<text x="660" y="18" text-anchor="middle" font-weight="bold">Times better than the target</text>
"#,
        bottom + 10
    );
    for (margin, label) in [(0.125, "1/8"), (0.5, "1/2"), (1.0, "target"), (2.0, "2"), (8.0, "8+")]
    {
        let x = x(margin);
        svg += &format!(
            r#"<path d="M{x} {TOP}V{bottom}" stroke="silver"/><text x="{x}" y="42" text-anchor="middle">{label}</text>
"#
        );
    }
    for (row, (figure, margin)) in bars.into_iter().enumerate() {
        let (middle, baseline) = (TOP + ROW * row + 10, TOP + ROW * row + 14);
        let colour = if margin >= 1.0 { "steelblue" } else { "orangered" };
        let (work, measured, wanted) = (&figure.work, figure.measured(), figure.wanted());
        let (from, to) = (x(1.0), x(margin));
        svg += &format!(
            r#"<text x="500" y="{baseline}" text-anchor="end">{work}</text>
<path d="M{from} {middle}H{to:.1}" stroke="{colour}" stroke-width="12"/>
<text x="820" y="{baseline}">{measured} ({wanted})</text>
"#
        );
    }
    svg + "</svg>\n"
}
