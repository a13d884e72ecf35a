package topology

import "slices"

var faultTypes = []string{
	"NODE_DESTROYED", "NODE_DEGRADED", "PROVISION_FAILED", "DEPROVISION_FAILED", "HUMAN_NODE_TIMEOUT", "DEPENDENCY_UNAVAILABLE", "APPROVAL_REJECTED",
}

// applyFaultPolicy gives each container the thresholds of the first policy for its type.
// The review that a tier asks for is a notice to the owner, and faults of every type count towards it.
func (c *compiler) applyFaultPolicy(policies value) {
	for _, policy := range policies.list() {
		fields := policy.fields("namespace", "faultTypes", "nodeTypes", "ignoreTypes", "tiers*")
		for _, faultType := range fields["faultTypes"].list() {
			faultType.oneOf("fault type", faultTypes)
		}
		var only []string
		for _, nodeType := range fields["nodeTypes"].list() {
			only = append(only, nodeType.oneOf("type", typeNames()))
		}
		var thresholds []int
		for _, tier := range fields["tiers"].list() {
			at := tier.fields("threshold*", "reviewNode")["threshold"]
			threshold := at.number(1, 1_000_000)
			if len(thresholds) > 0 && threshold <= slices.Max(thresholds) {
				at.errorf("must be higher than the threshold before it")
			}
			thresholds = append(thresholds, threshold)
		}
		ignored := fields["ignoreTypes"].texts()
		for _, d := range c.drafts {
			container, ok := d.spec.(*Container)
			if ok && container.NoticeAt == nil && (only == nil || slices.Contains(only, d.nodeType.name)) && !slices.Contains(ignored, d.nodeType.name) {
				container.NoticeAt = thresholds
			}
		}
	}
}
