package addon

import (
	"cmp"
	"strings"

	"mothership/internal/component/observe"
)

// An Instance is a workload as the operator console shows it.
type Instance struct {
	Name            string         `json:"name"`
	Image           string         `json:"image"`
	Module          string         `json:"module,omitempty"`
	DesiredReplicas int            `json:"desiredReplicas"`
	ReadyReplicas   int            `json:"readyReplicas"`
	Restarts        int            `json:"restarts"`
	Phase           string         `json:"phase"`
	Reason          string         `json:"reason"`
	Fault           *observe.Fault `json:"fault"`
	// Group is platform, addon or other. Addon and Component come from a manifest if Declared, and else from labels.
	Group     string `json:"group"`
	Addon     string `json:"addon,omitempty"`
	Component string `json:"component,omitempty"`
	Declared  bool   `json:"declared"`
}

// Operator is every workload, or why none can be seen.
type Operator struct {
	Available bool       `json:"available"`
	Operator  string     `json:"operator"`
	Instances []Instance `json:"instances"`
	Error     string     `json:"error,omitempty"`
}

// Operator groups the workloads.
func (s State) Operator(view observe.View) Operator {
	out := Operator{Available: view.Err == nil, Operator: "podman-controller", Instances: []Instance{}}
	if err := cmp.Or(view.Err, view.Partial); err != nil {
		out.Error = err.Error()
	}
	owners := claims(s.Records)
	for _, w := range view.Containers {
		c := conditionOf(w)
		in := Instance{
			Name: w.Name, Image: w.Image, Module: w.Module, Fault: w.Fault, Group: "addon",
			DesiredReplicas: *c.Desired, ReadyReplicas: *c.Ready, Restarts: *c.Restarts, Phase: *c.Phase, Reason: *c.Reason,
		}
		if w.Job != nil && in.Phase == Ready {
			in.Phase = w.State // a job that has finished, or waits for its time, serves nothing
		}
		if last := len(w.History) - 1; w.Fault == nil && last >= 0 { // it was mended by a new definition
			in.Fault = &observe.Fault{Incident: w.History[last], Count: 1, Recovered: true}
		}
		switch owner, declared := owners[w.Name]; {
		case w.Platform:
			in.Group = "platform"
		case declared:
			in.Addon, in.Component, in.Declared = owner.addon, owner.component, true
		case w.Labels["zaentrum.io/addon"] != "":
			in.Addon, in.Component = w.Labels["zaentrum.io/addon"], w.Labels["zaentrum.io/component"]
		case !strings.HasSuffix(w.Labels["app.kubernetes.io/part-of"], "-addons"):
			in.Group = "other"
		}
		out.Instances = append(out.Instances, in)
	}
	return out
}
