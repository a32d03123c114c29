package history

import "slices"

// field is a set of the fields that clients' lines have, one bit each.
type field uint16

const (
	fieldT field = 1 << iota
	fieldType
	fieldClient
	fieldChan
	fieldQueue
	fieldID
	fieldTry
	fieldQueues
	fieldRedelivered
	fieldSum
	fieldAssumed
	fieldCause
	fieldPriority
	fieldExpires
)

// describe gives the name of the first field in the set, and what its value must be.
func (f field) describe() (name, want string) {
	const text, truth, count = "a string", "true or false", "a whole number, 0 or more"
	switch f & -f {
	case fieldT:
		return "t", "a number of microseconds"
	case fieldType:
		return "type", text
	case fieldClient:
		return "client", text
	case fieldChan:
		return "chan", text
	case fieldQueue:
		return "queue", text
	case fieldID:
		return "id", text
	case fieldTry:
		return "try", count
	case fieldQueues:
		return "queues", "a list of strings"
	case fieldRedelivered:
		return "redelivered", truth
	case fieldSum:
		return "sum", text
	case fieldAssumed:
		return "assumed", truth
	case fieldCause:
		return "cause", text
	case fieldPriority:
		return "priority", count
	default:
		return "expires", truth
	}
}

// clientSchema gives the fields of the types that clients write, by the million. It returns
// an empty Type for any other.
func clientSchema(name []byte) (kind Type, required, optional field) {
	const (
		attempt = fieldClient | fieldChan | fieldID
		receipt = attempt | fieldQueue
	)
	switch Type(name) {
	case Publish:
		return Publish, attempt | fieldQueues, fieldTry | fieldSum | fieldCause | fieldPriority | fieldExpires
	case Confirm:
		return Confirm, attempt, fieldTry | fieldAssumed
	case Nack:
		return Nack, attempt, fieldTry
	case Return:
		return Return, attempt, fieldTry
	case Consume:
		return Consume, fieldClient | fieldChan | fieldQueue, 0
	case Deliver:
		return Deliver, receipt | fieldRedelivered, fieldTry | fieldSum
	case Ack:
		return Ack, receipt, 0
	case Reject:
		return Reject, receipt, 0
	case Requeue:
		return Requeue, receipt, 0
	}
	return "", 0, 0
}

// harnessSchema holds the fields of a type that the harness writes.
type harnessSchema struct{ required, optional []string }

func (s harnessSchema) has(name string) bool {
	return slices.Contains(s.required, name) || slices.Contains(s.optional, name)
}

func harnessSchemaOf(kind Type) (schema harnessSchema, known bool) {
	type names = []string
	switch kind {
	case Run:
		return harnessSchema{names{"format", "scenario"}, names{"promises"}}, true
	case Queue:
		return harnessSchema{names{"queue"}, names{
			"replicas", "ordered", "may_repeat", "dead_letter", "expires", "max_length",
			"delivery_limit", "forwards_to", "onward", "by_priority", "max_passes",
		}}, true
	case Fault:
		return harnessSchema{required: names{"fault", "kind", "target"}}, true
	case Effect:
		return harnessSchema{required: names{"fault", "evidence"}}, true
	case Heal:
		return harnessSchema{required: names{"fault"}}, true
	case Replica:
		return harnessSchema{required: names{"queue", "node", "synced", "backlog"}}, true
	case Drained:
		return harnessSchema{required: names{"queue"}}, true
	case Leader:
		return harnessSchema{required: names{"queue", "node"}}, true
	case Expect:
		return harnessSchema{names{"what", "met"}, names{"evidence"}}, true
	case Doubt:
		return harnessSchema{required: names{"reason"}}, true
	case Note:
		return harnessSchema{required: names{"text"}}, true
	case Waive:
		return harnessSchema{required: names{"check", "reason"}}, true
	case Promise:
		return harnessSchema{required: names{"check"}}, true
	case Steady:
		return harnessSchema{optional: names{"client", "id"}}, true
	case End:
		return harnessSchema{}, true
	}
	return harnessSchema{}, false
}
