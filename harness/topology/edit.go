package topology

import (
	"maps"
	"slices"
)

// OperatorPolicy is the component of the parameters that hold operator policies.
const OperatorPolicy = "operator_policy"

// With is a copy in which one key has a new value.
func (a Arguments) With(key string, value any) Arguments {
	changed := Arguments{}
	maps.Copy(changed, a)
	changed[key] = value
	return changed
}

// EachPolicy visits the definition of each policy and operator policy, which it may change.
func (d Definitions) EachPolicy(visit func(definition Arguments)) {
	for _, policy := range slices.Concat(d.Policies, d.OperatorPolicies()) {
		visit(policy.Definition)
	}
}

// DropEmptyPolicies removes the policies and operator policies that define nothing, which a broker refuses.
func (d *Definitions) DropEmptyPolicies() {
	d.Policies = slices.DeleteFunc(d.Policies, func(p Policy) bool { return len(p.Definition) == 0 })
	d.Parameters = slices.DeleteFunc(d.Parameters, func(p Parameter) bool {
		return p.Component == OperatorPolicy && len(asArguments(p.Fields()["definition"])) == 0
	})
}

// DropDanglingBindings removes the bindings that have a missing end.
func (d *Definitions) DropDanglingBindings() {
	model := NewModel(*d)
	d.Bindings = slices.DeleteFunc(d.Bindings, func(b Binding) bool { return !model.Bind(b) })
}
