use crate::{Pairs, SECOND, settle, setup};
use penstock_api::Runner;

fn start(more: Pairs, shards: usize) -> Runner {
    setup("MonitorActivity", &[&[("Threshold Duration", "10 sec")], more].concat()).shards(shards).start()
}

#[test]
fn reports_once_for_the_node_when_silence_begins_and_when_it_ends() {
    for shards in [1, 3] {
        let messages = [
            ("Inactivity Message", "${inactivityDurationMillis:divide(1000)}"),
            ("Activity Restored Message", "a=${a}"),
        ];
        let mut runner = start(&messages, shards);
        (0..3).for_each(|_| _ = runner.enqueue("", &[]).advance(8 * SECOND));
        runner.assert_routed(&[("success", 3)]);
        for _ in 0..3 {
            assert_eq!(runner.clear().advance(30 * SECOND).texts("inactive"), ["10"]);
            settle(runner.clear().enqueue("", &[("a", "1")]).enqueue("", &[]));
            runner.assert_routed(&[("success", 2), ("activity.restored", 1)]);
            assert_eq!(runner.texts("activity.restored"), ["a="]);
        }
    }
}

#[test]
fn it_can_wait_for_activity_repeat_itself_and_copy_attributes() {
    let more = [("Wait for Activity", "true"), ("Continually Send Messages", "true"), ("Copy Attributes", "true")];
    let mut runner = start(&more, 2);
    runner.advance(30 * SECOND).assert_routed(&[]);
    runner.enqueue("", &[]).advance(35 * SECOND).assert_routed(&[("success", 1), ("inactive", 3)]);
    assert!(runner.texts("inactive")[0].ends_with("inactive for 0 minutes"));
    let restored = settle(runner.enqueue("", &[("a", "1")])).file("activity.restored", 0);
    assert_eq!((restored.get("a"), restored.get("inactivityDurationMillis")), (Some("1"), Some("35000")));
}

#[test]
fn silence_outlasts_a_restart_unless_it_is_reset() {
    for (resets, restored) in [("true", 0), ("false", 1)] {
        let mut runner = start(&[("Reset State on Restart", resets)], 3);
        runner.advance(11 * SECOND).assert_routed(&[("inactive", 1)]).clear().restart(2);
        runner.enqueue("", &[]).advance(2 * SECOND).assert_routed(&[("success", 1), ("activity.restored", restored)]);
        settle(runner.clear().restart(1).enqueue("", &[])).assert_routed(&[("success", 1)]);
    }
    assert_eq!(
        setup("MonitorActivity", &[("Monitoring Scope", "cluster"), ("Reporting Node", "primary")]).notes().len(),
        2
    );
}
