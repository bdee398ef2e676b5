//! Lets a backend repeat a reading only as often as its claims have paid for, so that a large fleet
//! adds little to each claim. A small reading is repeated at every claim.

use legwork_core::engine::state::Time;

/// In rows read.
pub const EARNED_BY_A_CLAIM: f64 = 200.0;
const EARNED_IN_A_SECOND: f64 = 5000.0;

#[derive(Default)]
pub struct Ration {
    /// What the last reading cost.
    cost: f64,
    read_at: Option<Time>,
    earned: f64,
}

impl Ration {
    pub fn is_due_after_earning(&mut self, earned: f64, now: Time) -> bool {
        self.earned += earned;
        self.read_at.is_none_or(|then| {
            self.earned + (now.0 - then.0).abs() as f64 / 1e6 * EARNED_IN_A_SECOND >= self.cost
        })
    }

    pub fn spend(&mut self, cost: f64, now: Time) {
        *self = Self { cost, read_at: Some(now), earned: 0.0 };
    }
}
