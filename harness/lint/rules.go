package lint

// Rule names a kind of finding. docs/lint.md describes each.
type Rule string

// The rules.
const (
	UnreplicatedQueue       Rule = "unreplicated-queue"
	TransientQueue          Rule = "transient-queue"
	SelfDeletingQueue       Rule = "self-deleting-queue"
	TransientExchange       Rule = "transient-exchange"
	InvalidArgument         Rule = "invalid-argument"
	ManualMirrorSync        Rule = "manual-mirror-sync"
	UnsyncedPromotion       Rule = "unsynced-promotion"
	MirroringRemoved        Rule = "mirroring-removed"
	InvalidPolicy           Rule = "invalid-policy"
	TiedPolicies            Rule = "tied-policies"
	MissingVhost            Rule = "missing-vhost"
	DanglingBinding         Rule = "dangling-binding"
	MissingAlternate        Rule = "missing-alternate-exchange"
	MissingDeadLetterTarget Rule = "missing-dead-letter-target"
	UnsafeDeadLettering     Rule = "unsafe-dead-lettering"
	DeliveryLimitDrops      Rule = "delivery-limit-drops"
	RoutingLoop             Rule = "routing-loop"
	RetryLoop               Rule = "retry-loop"
	UnsafeShovel            Rule = "unsafe-shovel"
	UnsafeFederation        Rule = "unsafe-federation"
	UnsafePartitionHandling Rule = "unsafe-partition-handling"
	UnknownKey              Rule = "unknown-key"
	InvalidValue            Rule = "invalid-value"
	RepeatedKey             Rule = "repeated-key"
	Unchecked               Rule = "unchecked"
)

// Rules lists every rule.
func Rules() []Rule {
	return []Rule{
		UnreplicatedQueue, TransientQueue, SelfDeletingQueue, TransientExchange, InvalidArgument,
		ManualMirrorSync, UnsyncedPromotion, MirroringRemoved, InvalidPolicy, TiedPolicies,
		MissingVhost, DanglingBinding, MissingAlternate, MissingDeadLetterTarget, UnsafeDeadLettering,
		DeliveryLimitDrops, RoutingLoop, RetryLoop, UnsafeShovel, UnsafeFederation,
		UnsafePartitionHandling, UnknownKey, InvalidValue, RepeatedKey, Unchecked,
	}
}

// The names of the control scenarios that findings point to.
const (
	controlTransient     = "transient messages are lost over a restart"
	controlUnreplicated  = "an unreplicated queue is lost with its node"
	controlPromotion     = "promoting an unsynchronised mirror loses the backlog"
	controlManualSync    = "a mirror under manual sync never catches up"
	controlSplitBrain    = "a split brain under autoheal loses confirmed messages"
	controlPowerCut      = "a power cut loses a classic queue's confirmed messages"
	controlDeliveryLimit = "a message vanishes at the delivery limit"
	controlShovel        = "a shovel without acknowledgements loses messages"
	controlLoop          = "an update that triggers itself loops"
)
