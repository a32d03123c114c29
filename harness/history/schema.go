package history

import (
	"fmt"
	"slices"
)

// schema holds the fields of a type, apart from `t` and `type`. The extra ones are stoat's
// additions to a type. A client that knows nothing of them may use their names for fields of its
// own, so one with a value of another kind is ignored like any unknown field.
type schema struct{ required, optional, extra []string }

func (s schema) has(name string) bool {
	return name == "t" || name == "type" || slices.Contains(slices.Concat(s.required, s.optional, s.extra), name)
}

func schemaOf(kind Type) (schema, error) {
	type names = []string
	switch kind {
	case Publish:
		return schema{names{"client", "chan", "id", "queues"}, names{"try", "sum"}, names{"cause", "priority", "expires"}}, nil
	case Confirm:
		return schema{names{"client", "chan", "id"}, names{"try"}, names{"assumed"}}, nil
	case Nack, Return:
		return schema{required: names{"client", "chan", "id"}, optional: names{"try"}}, nil
	case Consume:
		return schema{required: names{"client", "chan", "queue"}}, nil
	case Deliver:
		return schema{required: names{"client", "chan", "queue", "id", "redelivered"}, optional: names{"try", "sum"}}, nil
	case Ack, Reject, Requeue:
		return schema{required: names{"client", "chan", "queue", "id"}}, nil
	case Run:
		return schema{required: names{"format", "scenario"}, optional: names{"promises"}}, nil
	case Queue:
		return schema{names{"queue"}, names{"replicas", "ordered", "may_repeat"}, names{
			"dead_letter", "expires", "max_length", "delivery_limit", "forwards_to", "onward", "by_priority", "max_passes",
		}}, nil
	case Fault:
		return schema{required: names{"fault", "kind", "target"}}, nil
	case Effect:
		return schema{required: names{"fault", "evidence"}}, nil
	case Heal:
		return schema{required: names{"fault"}}, nil
	case Replica:
		return schema{required: names{"queue", "node", "synced", "backlog"}}, nil
	case Drained:
		return schema{required: names{"queue"}}, nil
	case Leader:
		return schema{required: names{"queue", "node"}}, nil
	case Expect:
		return schema{required: names{"what", "met"}, optional: names{"evidence"}}, nil
	case Progress:
		return schema{required: names{"kind", "target", "met"}, optional: names{"evidence", "reason"}}, nil
	case Doubt:
		return schema{required: names{"reason"}}, nil
	case Note:
		return schema{required: names{"text"}}, nil
	case Waive:
		return schema{required: names{"check", "reason"}}, nil
	case Promise:
		return schema{required: names{"check"}}, nil
	case Steady:
		return schema{optional: names{"client", "id"}}, nil
	case End:
		return schema{}, nil
	}
	return schema{}, fmt.Errorf("unknown type %.80q", kind)
}
