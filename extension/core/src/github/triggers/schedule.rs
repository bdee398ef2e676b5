//! One entry of `on.schedule`. GitHub's cron is narrower than `croner`'s, so it is checked here,
//! and `croner` gets plain numbers.

use croner::parser::{CronParser, FixedTimeRule};
use jiff::Timestamp;
use jiff::tz::{TimeZone, TimeZoneDatabase};

use super::Due;
use crate::budget::Budget;
use crate::error::{Error, Result, quote};
use crate::github::document;
use crate::github::reader::Reader;
use crate::yaml::{Content, Node};

/// A search passes at most eight years, from one 29 February to the next.
const SEARCH_STEPS: usize = 5_000;
/// Looking up a time zone may parse its rules.
const ZONE_STEPS: usize = 5_000;

struct Field {
    name: &'static str,
    first: usize,
    last: usize,
    /// Names for its values, from `first` on.
    words: &'static str,
}

const MINUTE: Field = Field { name: "minute", first: 0, last: 59, words: "" };
const HOUR: Field = Field { name: "hour", first: 0, last: 23, words: "" };
const DAY: Field = Field { name: "day", first: 1, last: 31, words: "" };
const MONTH: Field = Field {
    name: "month",
    first: 1,
    last: 12,
    words: "JAN FEB MAR APR MAY JUN JUL AUG SEP OCT NOV DEC",
};
const WEEKDAY: Field =
    Field { name: "weekday", first: 0, last: 6, words: "SUN MON TUE WED THU FRI SAT" };

pub struct Schedule {
    cron: String,
    /// `None` if its date never comes.
    times: Option<Times>,
    timezone: String,
    zone: TimeZone,
}

/// An entry in `croner`'s terms.
struct Times {
    fields: String,
    /// What to do where the clock jumps.
    rule: FixedTimeRule,
}

/// The time to search from. `croner` knows the years 1 to 5000.
pub fn start(seconds: i64) -> Result<Timestamp> {
    let is_known = |time: &Timestamp| (1..=4000).contains(&TimeZone::UTC.to_datetime(*time).year());
    let time = Timestamp::from_second(seconds).ok().filter(is_known);
    time.ok_or_else(|| Error::invalid("after must be a time in the years 1 to 4000"))
}

pub fn read_all(list: &Node, reader: &mut Reader) -> Result<Vec<Schedule>> {
    let found = match &list.content {
        Content::Sequence(entries) if entries.is_empty() => "an empty list".to_owned(),
        Content::Sequence(entries) => {
            let read = |entry| Schedule::read(entry, reader).transpose();
            return entries.iter().filter_map(read).collect();
        }
        _ => document::describe(list),
    };
    let message = format!("schedule is {found}; expected a list such as - cron: \"0 4 * * *\"");
    reader.report(list.at, message).map(|()| Vec::new())
}

impl Schedule {
    fn read(entry: &Node, reader: &mut Reader) -> Result<Option<Self>> {
        reader.keywords(entry, "an entry of schedule", &["cron", "timezone"])?;
        let Some(node) = document::get(entry, "cron") else {
            if matches!(entry.content, Content::Mapping(_)) {
                reader.report(entry.at, "an entry of schedule has no \"cron\"")?;
            }
            return Ok(None);
        };
        let Some(cron) = super::on::text(node, "cron", reader)? else { return Ok(None) };
        reader.budget.step(200 + 16 * cron.len())?;
        reader.budget.build(1024 + 2 * cron.len())?;
        let times = reader.keep(times(&cron).map_err(|fault| {
            Error::invalid(format!("the cron {} {fault}", quote(&cron))).at(node.at)
        }))?;
        let zone = match document::get(entry, "timezone").filter(|node| !document::is_null(node)) {
            Some(node) => zone(node, reader)?,
            None => Some(("UTC".to_owned(), TimeZone::UTC)),
        };
        Ok(times.zip(zone).map(|(times, (timezone, zone))| Self { cron, times, timezone, zone }))
    }

    /// Whether this is its `cron`, spacing aside.
    pub fn is(&self, cron: &str) -> bool {
        self.cron.split_whitespace().eq(cron.split_whitespace())
    }

    pub fn next(&self, after: Timestamp, budget: &Budget) -> Result<Due> {
        budget.step(SEARCH_STEPS)?;
        let search = |times: &Times| {
            let cron = CronParser::builder().fixed_time_rule(times.rule).build();
            let after = after.to_zoned_datetime(self.zone.clone());
            cron.parse(&times.fields)?.find_next_occurrence(&after, false)
        };
        let next = self.times.as_ref().map(search).transpose().map_err(|error| {
            Error::invalid(format!("found no time for the cron {}: {error}", quote(&self.cron)))
        })?;
        Ok(Due {
            cron: self.cron.clone(),
            timezone: self.timezone.clone(),
            next_at: next.map(|time| time.timestamp().as_second()),
        })
    }
}

fn zone(node: &Node, reader: &mut Reader) -> Result<Option<(String, TimeZone)>> {
    let Some(name) = super::on::text(node, "timezone", reader)? else { return Ok(None) };
    reader.budget.step(ZONE_STEPS)?;
    let zone = TimeZoneDatabase::bundled().get(&name).ok().filter(|zone| !zone.is_unknown());
    if zone.is_none() {
        let expected = "expected an IANA name such as \"Europe/Lisbon\"";
        reader.report(node.at, format!("unknown timezone {}; {expected}", quote(&name)))?;
    }
    Ok(zone.map(|zone| (name, zone)))
}

fn times(cron: &str) -> std::result::Result<Option<Times>, String> {
    let fields: Vec<&str> = cron.split_whitespace().take(6).collect();
    let &[minute, hour, day, month, weekday] = fields.as_slice() else {
        return Err("does not have five fields: minute, hour, day, month and weekday".to_owned());
    };
    let (minutes, hours) = (MINUTE.values(minute)?, HOUR.values(hour)?);
    let (days, months, weekdays) =
        (DAY.values(day)?, MONTH.values(month)?, WEEKDAY.values(weekday)?);
    // `croner` would look for 30 February for thousands of years, and cannot be interrupted.
    let has_a_day = |month: &usize| {
        let length = match month {
            2 => 29,
            4 | 6 | 9 | 11 => 30,
            _ => 31,
        };
        days.iter().any(|day| *day <= length)
    };
    if weekday == "*" && !months.iter().any(has_a_day) {
        return Ok(None);
    }
    // An entry with a `*` in its time follows the clock. `croner` does so for one with a step, which
    // goes into the seconds, since the other fields have become lists.
    let (seconds, rule) = match minute.contains('*') || hour.contains('*') {
        true => ("0-1/2", FixedTimeRule::NoWildcard),
        false => ("0", FixedTimeRule::All),
    };
    let written = [minute, hour, day, month, weekday].into_iter();
    let lists = written.zip([minutes, hours, days, months, weekdays]).map(|(written, values)| {
        let numbers: Vec<String> = values.iter().map(usize::to_string).collect();
        if written == "*" { written.to_owned() } else { numbers.join(",") }
    });
    let fields = format!("{seconds} {}", lists.collect::<Vec<_>>().join(" "));
    Ok(Some(Times { fields, rule }))
}

impl Field {
    /// The values that a field names, in order.
    fn values(&self, written: &str) -> std::result::Result<Vec<usize>, String> {
        let mut set = 0_u64;
        for item in written.split(',') {
            let Self { name, first, last, .. } = self;
            set |= self.item(item).ok_or_else(|| {
                format!(
                    "has the {name} {}; expected *, a value from {first} to {last} or a rising \
                     range, each perhaps with a step such as /2",
                    quote(item)
                )
            })?;
        }
        Ok((self.first..=self.last).filter(|value| set & (1 << value) != 0).collect())
    }

    /// One bit for each value.
    fn item(&self, item: &str) -> Option<u64> {
        let (range, step) = match item.split_once('/') {
            Some((range, step)) => (range, Some(number(step).filter(|step| *step >= 1)?)),
            None => (item, None),
        };
        let (from, to) = match range.split_once('-') {
            Some((from, to)) => (self.value(from)?, self.value(to)?),
            None if range == "*" => (self.first, self.last),
            None if step.is_some() => (self.value(range)?, self.last),
            None => (self.value(range)?, self.value(range)?),
        };
        (from <= to).then(|| (from..=to).step_by(step.unwrap_or(1)).map(|value| 1 << value).sum())
    }

    fn value(&self, text: &str) -> Option<usize> {
        let word = self.words.split_whitespace().position(|word| word.eq_ignore_ascii_case(text));
        let value = word.map(|index| self.first + index).or_else(|| number(text))?;
        (self.first..=self.last).contains(&value).then_some(value)
    }
}

fn number(text: &str) -> Option<usize> {
    text.parse().ok().filter(|_| !text.starts_with('+'))
}
