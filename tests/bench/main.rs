//! The benchmark, run by `make bench`. docs/benchmark.md has the method.

mod batching;
mod churn;
mod claims;
mod figure;
mod fleet;
mod gateway;
mod gathering;
mod growth;
mod history;
mod lab;
mod locks;
mod memory;
mod neighbours;
mod node;
mod plan;
mod polls;
mod report;
mod runner;
mod shares;
mod throughput;

use std::pin::Pin;
use std::process::ExitCode;
use std::time::Instant;

use figure::Figure;
use lab::Lab;

type Part = for<'a> fn(&'a Lab) -> Pin<Box<dyn Future<Output = Vec<Figure>> + 'a>>;

const PARTS: [(&str, Part); 25] = [
    ("cycles", |lab| Box::pin(throughput::cycles(lab))),
    ("peers", |lab| Box::pin(throughput::peers(lab))),
    ("hundred", |lab| Box::pin(throughput::hundred(lab))),
    ("gathering", |lab| Box::pin(gathering::gathering(lab))),
    ("lone", |lab| Box::pin(gathering::lone(lab))),
    ("backlog", |lab| Box::pin(claims::backlog(lab))),
    ("shares", |lab| Box::pin(shares::shares(lab))),
    ("fleet", |lab| Box::pin(fleet::fleet(lab))),
    ("wide", |lab| Box::pin(throughput::wide(lab))),
    ("snapshot", |lab| Box::pin(claims::snapshot(lab))),
    ("http", |lab| Box::pin(throughput::http(lab))),
    ("polls", |lab| Box::pin(polls::polls(lab))),
    ("gateway", |lab| Box::pin(gateway::gateway(lab))),
    ("heartbeats", |lab| Box::pin(claims::heartbeats(lab))),
    ("neighbours", |lab| Box::pin(neighbours::neighbours(lab))),
    ("plan", |lab| Box::pin(plan::plan(lab))),
    ("growth", |lab| Box::pin(growth::growth(lab))),
    ("batches", |lab| Box::pin(batching::batches(lab))),
    ("locks", |lab| Box::pin(locks::locks(lab))),
    ("packing", |lab| Box::pin(batching::packing(lab))),
    ("schedule", |lab| Box::pin(history::schedule(lab))),
    ("history", |lab| Box::pin(history::history(lab))),
    ("costs", |lab| Box::pin(growth::costs(lab))),
    ("memory", |lab| Box::pin(memory::memory(lab))),
    ("churn", |lab| Box::pin(churn::churn(lab))),
];

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    let names = PARTS.map(|(name, _)| name);
    let named: Vec<String> = std::env::args().skip(1).collect();
    let is_named = |part: &str| named.iter().any(|name| name == part);
    if let Some(name) = named.iter().find(|name| *name != "report" && !names.contains(&&***name)) {
        eprintln!("unknown part {name:?}; expected report or one of: {}", names.join(" "));
        return ExitCode::from(2);
    }
    let scale = std::env::var("SCALE").map_or(Ok(1.0), |scale| scale.parse());
    let Ok(scale @ 0.001..=1.0) = scale else {
        eprintln!("SCALE must be a number from 0.001 to 1");
        return ExitCode::from(2);
    };

    let lab = Lab::start(scale).await;
    let results = lab::target().join(if scale < 1.0 { "bench/smoke" } else { "bench" });
    for (name, part) in PARTS {
        if is_named(name) || (named.is_empty() && name != "churn") {
            println!("{name}");
            let started = Instant::now();
            let figures = part(&lab).await;
            lab.clear().await;
            figures.iter().for_each(|figure| println!("  {figure}"));
            println!("  took {:.0?}", started.elapsed());
            report::store(&results, name, &figures);
        }
    }
    let publish = scale == 1.0 && (named.is_empty() || is_named("report"));
    report::render(&results, &names, publish);
    ExitCode::SUCCESS
}
