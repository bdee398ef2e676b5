//! One `cron`, read on the clocks of zones that jump by an hour, half an hour and a day.
#![no_main]

use legwork_core::budget::Budget;
use legwork_core::github;
use legwork_fuzz::accepted;
use serde_json::json;

libfuzzer_sys::fuzz_target!(|cron: &str| {
    // Each time is shortly before a jump.
    for (timezone, after) in [
        ("Europe/Vienna", 1_806_191_400),
        ("Australia/Lord_Howe", 1_806_760_800),
        ("Pacific/Apia", 1_325_235_600),
    ] {
        let workflow = json!({"on": {"schedule": [{"cron": cron, "timezone": timezone}]}});
        let entries = github::schedules(&workflow.to_string(), after, &Budget::default());
        // An entry that was accepted must have a time, or be known to have none.
        if let Err(error) = &entries {
            assert!(!error.to_string().starts_with("found no time"), "{error}");
        }
        for due in accepted(entries).into_iter().flatten() {
            assert!(due.next_at.is_none_or(|next| next > after && next % 60 == 0), "{due:?}");
        }
    }
});
