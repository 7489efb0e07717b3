use jiff::Timestamp;
use jiff::tz::TimeZone;
use penstock_flow::cron::Cron;
use penstock_flow::cron::CronDialect::{Minifi, Quartz, Spring};

fn firings(cron: &Cron, after: &str, zone: &TimeZone, format: &str) -> String {
    let start = after.parse::<Timestamp>().unwrap().as_millisecond();
    let firings = std::iter::successors(Some(start), |&last| cron.next_after_in(last, zone)).skip(1).take(3);
    let show = |ms| Timestamp::from_millisecond(ms).unwrap().to_zoned(zone.clone()).strftime(format).to_string();
    Vec::from_iter(firings.map(show)).join(", ")
}

#[test]
fn each_dialect_means_its_own_days() {
    // 1 June 2024 was a Saturday.
    for (expression, dialect, format, expected) in [
        ("0 0 0 ? * 1", Quartz, "%a %d", "Sun 02, Sun 09, Sun 16"),
        ("0 0 0 ? * 1", Spring, "%a %d", "Mon 03, Mon 10, Mon 17"),
        ("0 0 0 * * 7", Spring, "%a", "Sun, Sun, Sun"),
        ("0 0 * * 0", Minifi, "%a", "Sun, Sun, Sun"),
        ("0 0 0 * * sat-sun", Spring, "%a", "Sun, Sat, Sun"),
        ("0 0 0 ? * FRI-MON", Quartz, "%a", "Sun, Mon, Fri"),
        ("0 0 0 ? * */2", Quartz, "%a", "Sun, Tue, Thu"),
        ("0 0 0 ? * */2", Spring, "%a", "Sun, Mon, Wed"),
        ("0 0 0 13 * FRI", Spring, "%F", "2024-09-13, 2024-12-13, 2025-06-13"),
        ("0 0 0 L-1 * ?", Spring, "%F", "2024-06-29, 2024-07-30, 2024-08-30"),
        ("0 0 0 LW * ?", Quartz, "%F", "2024-06-28, 2024-07-31, 2024-08-30"),
        ("0 0 1 1W * ?", Quartz, "%F", "2024-06-03, 2024-07-01, 2024-08-01"),
        ("0 0 0 ? * 6L", Quartz, "%F", "2024-06-28, 2024-07-26, 2024-08-30"),
        ("0 0 0 ? * FRI#2", Spring, "%F", "2024-06-14, 2024-07-12, 2024-08-09"),
        ("0 0 0 29 FEB ? 2025-2033", Quartz, "%F", "2028-02-29, 2032-02-29"),
        ("0 0 0 30 2 ?", Spring, "%F", ""),
        ("10/25 59 * * * ?", Spring, "%T", "00:59:10, 00:59:35, 01:59:10"),
        ("@hourly", Spring, "%T", "01:00:00, 02:00:00, 03:00:00"),
    ] {
        let cron = Cron::parse(expression, dialect).unwrap();
        assert_eq!(firings(&cron, "2024-06-01T00:00:00.5Z", &TimeZone::UTC, format), expected, "{expression}");
    }
}

#[test]
fn changing_the_clocks_neither_loses_nor_repeats_a_daily_run() {
    let zone = TimeZone::posix("CET-1CEST,M3.5.0,M10.5.0/3").unwrap();
    let run = |expression, after| firings(&Cron::parse(expression, Spring).unwrap(), after, &zone, "%d %R%z");
    assert_eq!(run("0 30 2 * * *", "2024-03-30T00:00Z"), "30 02:30+0100, 31 03:30+0200, 01 02:30+0200");
    assert_eq!(run("0 30 2 * * *", "2024-10-26T00:00Z"), "26 02:30+0200, 27 02:30+0200, 28 02:30+0100");
    assert_eq!(run("0 30 * * * *", "2024-10-27T00:00Z"), "27 02:30+0200, 27 02:30+0100, 27 03:30+0100");
}

#[test]
fn mistakes_are_explained() {
    for (expression, dialect, cause) in [
        ("* * * * *", Spring, "it has 5 fields"),
        ("0 0 0 * * ? 2030", Spring, "have a year"),
        ("0 0 24 * * ?", Spring, "the hour must be from 0 to 23"),
        ("0 0 0 ? * 0", Quartz, "the weekday must be from 1 to 7"),
        ("0 0 0 1 * MON", Quartz, "write `?`"),
        ("*/0 * * * * *", Spring, "above 0"),
        ("0 0 22-2 * * *", Spring, "runs backwards"),
    ] {
        let error = Cron::parse(expression, dialect).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn the_ends_of_time_have_no_firing() {
    let cron = Cron::parse("* * * * * *", Spring).unwrap();
    assert_eq!([i64::MIN, 1500, i64::MAX].map(|ms| cron.next_after(ms)), [None, Some(2000), None]);
}
