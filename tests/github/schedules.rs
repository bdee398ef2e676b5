//! `schedules`: the grammar of `cron`, time zones, and dates that are rare or never come.

use super::*;

fn entry(cron: &str, timezone: &str) -> String {
    json!({"on": {"schedule": [{"cron": cron, "timezone": timezone}]}}).to_string()
}

/// The next few times, each asked for after the one before, as `MM-DDTHH:MM` in UTC.
async fn series(forge: &Forge, workflow: &str, after: &str, count: usize) -> String {
    let (mut after, mut times) = (after.to_owned(), Vec::new());
    for _ in 0..count {
        after = forge.next_times(workflow, &after).await.remove(0).unwrap();
        times.push(after[5..16].to_owned());
    }
    times.join(" ")
}

#[tokio::test]
async fn times_follow_the_fields_and_the_zones_clock() {
    let forge = Forge::new().await;
    // Vienna's clocks skip 02:00 to 03:00 on 28 March 2027, and repeat that hour on 31 October.
    let (vienna, spring, autumn) = ("Europe/Vienna", "2027-03-27 23:50Z", "2027-10-30 23:50Z");
    for (cron, zone, after, wanted) in [
        ("* * * * *", "UTC", "2027-01-01 00:00:59.9Z", "01-01T00:01 01-01T00:02"),
        ("* * * * *", "UTC", "1999-12-31 23:58:59.9Z", "12-31T23:59 01-01T00:00"),
        ("0 0 * * 5/2", "UTC", "2027-01-01Z", "01-08T00:00 01-15T00:00"),
        ("0 0 * jan,Jul/3 sun", "UTC", "2027-01-30Z", "01-31T00:00 07-04T00:00"),
        ("*/999 05 * * *", "UTC", "2027-01-01Z", "01-01T05:00 01-02T05:00"),
        ("0 0 */10 * 1", "UTC", "2027-01-01Z", "01-04T00:00 01-11T00:00 01-18T00:00 01-21T00:00"),
        ("0 0 1-31 * 1", "UTC", "2027-01-01Z", "01-02T00:00"),
        ("0 0 30 2 1", "UTC", "2027-01-01Z", "02-01T00:00"),
        ("10,40 2 * * *", vienna, spring, "03-28T01:00 03-29T00:10"),
        ("10/30 2 * * *", vienna, spring, "03-28T01:00 03-29T00:10"),
        ("*/30 2 * * *", vienna, spring, "03-29T00:00"),
        ("10 * * * *", vienna, spring, "03-28T00:10 03-28T01:10"),
        ("10,40 2 * * *", vienna, autumn, "10-31T00:10 10-31T00:40 11-01T01:10"),
        ("10 2 * * *", vienna, "2027-10-31 01:05Z", "11-01T01:10"),
        ("10 * * * *", vienna, autumn, "10-31T00:10 10-31T01:10 10-31T02:10"),
        ("*/60 2 * * *", vienna, autumn, "10-31T00:00 10-31T01:00 11-01T01:00"),
    ] {
        let found = series(&forge, &entry(cron, zone), after, wanted.split(' ').count()).await;
        assert_eq!(found, wanted, "{cron} after {after}");
    }
}

#[tokio::test]
async fn rows_show_the_entries_as_written_with_null_for_a_date_that_never_comes() {
    let forge = Forge::new().await;
    forge.run("SET timezone = 'UTC'").await;
    let sql = "SELECT * FROM legwork.schedules($1, '2096-03-01Z')";
    let on = "on: {schedule: [cron: 0  0 29 feb *, {cron: '0 0 31 2,4 *', timezone: Asia/Tokyo}]}";
    assert_eq!(
        forge.rows::<Value>(sql, &[&on]).await,
        [
            json!({"cron": "0  0 29 feb *", "timezone": "UTC", "next_at": "2104-02-29T00:00:00+00:00"}),
            json!({"cron": "0 0 31 2,4 *", "timezone": "Asia/Tokyo", "next_at": null}),
        ]
    );
    assert!(forge.rows::<Value>(sql, &[&"on: push"]).await.is_empty());
}

#[tokio::test]
async fn what_github_would_not_take_is_refused() {
    let forge = Forge::new().await;
    let refused = async |workflow: String, after: &str, wanted: &str| {
        let sql = "SELECT * FROM legwork.schedules($1, $2::text::timestamptz)";
        let refusal = forge.refusal(sql, &[&workflow, &after]).await;
        assert_eq!(refusal.sqlstate, "22023", "{workflow}");
        assert_says(&refusal.message, wanted);
    };
    let crons = "@daily|* * * *|* * * * * *|60 * * * *|* * 0 * *|* * ? * *|* * L * *|* * 1W * *|\
                 * * * * 1#2|5-1 * * * *|*/0 * * * *|1,,2 * * * *|+1 * * * *|* * * MON *|*-5 * * * *";
    for cron in crons.split('|') {
        refused(entry(cron, "UTC"), "now", &format!("the cron \"{cron}\"")).await;
    }
    // The last two are files among a system's time zones, which are not read.
    for zone in ["Europe/Atlantis", "+02:00", "Etc/Unknown", "../UTC", "localtime", "posixrules"] {
        refused(entry("0 0 * * *", zone), "now", &format!("unknown timezone \"{zone}\"")).await;
    }
    for after in ["infinity", "-infinity", "9999-01-01"] {
        refused(entry("0 0 * * *", "UTC"), after, "after must be a time in the years").await;
    }
}
