//! One result, and the target it is held to.

use std::fmt::{self, Display, Formatter};

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Target {
    AtLeast(f64),
    AtMost(f64),
    None,
}

#[derive(Serialize, Deserialize)]
pub struct Figure {
    pub work: String,
    pub value: f64,
    pub unit: String,
    pub target: Target,
    /// The measurements behind the value.
    pub detail: String,
    /// Markdown that shows an example of what was measured.
    #[serde(default)]
    pub picture: String,
}

/// Three significant digits, or the whole number.
pub fn short(value: f64) -> String {
    let decimals = if value.fract() == 0.0 { 0.0 } else { 2.0 - value.abs().log10().floor() };
    format!("{value:.*}", decimals.max(0.0) as usize)
}

impl Figure {
    pub fn new(work: impl Into<String>, value: f64, unit: &str, target: Target) -> Self {
        let work = work.into();
        assert!(value.is_finite(), "{work}: nothing was measured");
        Self {
            work,
            value,
            unit: unit.into(),
            target,
            detail: String::new(),
            picture: String::new(),
        }
    }

    /// `ours / theirs`, which are both in `unit`.
    pub fn ratio(
        work: impl Into<String>,
        [ours, theirs]: [f64; 2],
        unit: &str,
        target: Target,
    ) -> Self {
        Self::new(work, ours / theirs, "×", target).noting(format!(
            "{} against {} {unit}",
            short(ours),
            short(theirs)
        ))
    }

    pub fn noting(mut self, note: impl Display) -> Self {
        let separator = if self.detail.is_empty() { "" } else { "; " };
        self.detail = format!("{}{separator}{note}", self.detail);
        self
    }

    pub fn measured(&self) -> String {
        format!("{}{}", short(self.value), self.unit)
    }

    pub fn wanted(&self) -> String {
        match self.target {
            Target::AtLeast(bound) => format!("≥ {bound}{}", self.unit),
            Target::AtMost(bound) => format!("≤ {bound}{}", self.unit),
            Target::None => String::new(),
        }
    }

    /// How many times better than its target the value is. Below 1 is a miss.
    pub fn margin(&self) -> Option<f64> {
        match self.target {
            Target::AtLeast(bound) => Some(self.value / bound),
            Target::AtMost(bound) if bound == self.value => Some(1.0),
            Target::AtMost(bound) => Some(bound / self.value),
            Target::None => None,
        }
    }

    pub fn verdict(&self) -> &'static str {
        self.margin().map_or("", |margin| if margin >= 1.0 { "met" } else { "MISSED" })
    }
}

impl Display for Figure {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        write!(f, "{:6} {}: {}", self.verdict(), self.work, self.measured())?;
        if self.margin().is_some() {
            write!(f, ", target {}", self.wanted())?;
        }
        if !self.detail.is_empty() {
            write!(f, " ({})", self.detail)?;
        }
        Ok(())
    }
}
