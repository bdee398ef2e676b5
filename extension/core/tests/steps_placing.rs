//! `place` against a model that tries every batch in turn.

use legwork_core::batching::place;
use legwork_core::stored::{Joins, Load, Phase, Piece, Site};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

const TESTS: [&str; 6] = ["ref", "environment", "runs_on", "phase", "cap", "same_step"];

fn first_failed_test(load: &Load, piece: &Piece) -> Option<usize> {
    let passed = [
        load.site.git_ref == piece.site.git_ref,
        load.site.environment == piece.site.environment,
        load.site.runs_on == piece.site.runs_on,
        piece.joins == Joins::Any || load.phase == piece.phase,
        piece.cap.is_none_or(|cap| load.workspaces + piece.workspaces <= cap),
        load.last_step != piece.step,
    ];
    passed.iter().position(|passed| !passed)
}

fn place_naively(open: &mut Vec<Load>, piece: &Piece) -> (usize, &'static str) {
    let failed: Vec<_> = open.iter().map(|load| first_failed_test(load, piece)).collect();
    let (batch, code) = match failed.iter().position(Option::is_none) {
        _ if open.is_empty() => (0, "first"),
        _ if piece.joins == Joins::Never => (open.len(), "merge_steps"),
        Some(batch) => (batch, "joined"),
        None => (open.len(), TESTS[failed.into_iter().flatten().fold(0, usize::max)]),
    };
    if batch == open.len() {
        open.push(Load { site: piece.site.clone(), phase: piece.phase, ..Load::default() });
    }
    open[batch].workspaces += piece.workspaces;
    open[batch].last_step = piece.step;
    (batch, code)
}

prop_compose! {
    fn piece()(
        step in 1..8_u32,
        git_ref in select(vec!["main", "main", "main", "topic"]),
        environment in select(vec![None, None, None, Some("prod"), Some("test")]),
        runs_on in select(vec![None, None, None, Some("gpu")]),
        phase in select(vec![Phase::Setup, Phase::Layer]),
        joins in select(vec![Joins::Never, Joins::OwnPhase, Joins::Any, Joins::Any]),
        workspaces in 0..4_u32,
        cap in proptest::option::weighted(0.8, 1..7_u32),
    ) -> Piece {
        let site = Site {
            git_ref: git_ref.into(),
            environment: environment.map(String::from),
            runs_on: runs_on.into_iter().map(String::from).collect(),
        };
        Piece { step, site, phase, joins, workspaces, cap, ..Piece::default() }
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn each_piece_goes_to_the_oldest_batch_that_takes_it_in_one_call_or_several(
        mut pieces in proptest::collection::vec(piece(), 0..100),
        at_a_time in 1..100_usize,
    ) {
        pieces.sort_by_key(|piece| piece.step);
        let (mut open, mut model) = (Vec::new(), Vec::new());
        for some in pieces.chunks(at_a_time) {
            let placements = place(&mut open, some);
            prop_assert_eq!(placements.len(), some.len());
            for (placed, piece) in placements.iter().zip(some) {
                let (batch, code) = place_naively(&mut model, piece);
                let found = (placed.batch, placed.joined, placed.reason.split(": ").next());
                prop_assert_eq!(found, (batch, code == "joined", Some(code)));
            }
            prop_assert_eq!(&open, &model);
        }
    }
}
