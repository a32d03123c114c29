package scenarios

import . "github.com/stoat-harness/stoat/harness"

// The files upstream*.go replay public reports, which docs/upstream.md lists. A scenario that shows
// the trouble is a control on one exact release. Its twin runs the same steps where they are safe.

// pinned is the release for reports that the newest series still shows.
const pinned = "4.2.5"

// onePinnedNode looks for overdue acknowledgements twice a second, where the default is once a minute.
func onePinnedNode() []Setup {
	return []Setup{OneNode, Version(pinned), AppEnv("rabbit", "channel_tick_interval", "500")}
}

// threePinnedNodes tries a dead letter again after a second, where the default is three minutes.
func threePinnedNodes() []Setup {
	return []Setup{Version(pinned), ShortTicks, AppEnv("rabbit", "dead_letter_worker_publisher_confirm_timeout", "1000")}
}

// threeOldNodes give up waiting for their peers' tables after 8 s, where the default is five minutes.
func threeOldNodes() []Setup {
	return []Setup{Version("3.10.8"), Conf("mnesia_table_loading_retry_timeout = 4000", "mnesia_table_loading_retry_limit = 2")}
}
