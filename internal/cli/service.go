package cli

import (
	"context"
	"errors"
	"maps"
	"slices"

	"mothership/internal/component"
)

// A Service is a module service that a component provides in place of a module's scripts.
// `COMPONENT service NAME VERB MODULE [ARG...]` behaves as VERB-service.sh does, in output and in exit status.
type Service struct {
	Name  string // provider:service
	Verbs map[component.ServiceVerb]ServiceFunc
}

// A ServiceFunc does one verb for a module. It returns Absent if the system behind it is not configured.
type ServiceFunc func(ctx context.Context, call *Call, module string, args []string) error

func (s Service) verbNames() []component.ServiceVerb { return slices.Sorted(maps.Keys(s.Verbs)) }

func (c Component) serviceCommands() []*Command {
	if len(c.Services) == 0 {
		return nil
	}
	return []*Command{{
		Name: "service", Args: "SERVICE VERB MODULE [ARG...]", Summary: "Serve a module; module-manager calls this",
		Example: c.Name + " service " + c.Services[0].Name + " test shop",
		Flags: append([]Flag{
			Bool("allow-disruption", "make changes that need downtime"),
			Bool("destroy", "with delete: also destroy what holds the module's data"),
		}, c.ServiceFlags...),
		Run: c.serve,
	}}
}

func (c Component) serve(ctx context.Context, call *Call) error {
	for _, service := range c.Services {
		if verb := service.Verbs[component.ServiceVerb(call.Arg(1))]; service.Name == call.Arg(0) && verb != nil {
			err := verb(ctx, call, call.Arg(2), call.Args().Slice()[3:])
			if errors.As(err, new(component.Absent)) {
				return WithCode(component.ExitAbsent, err)
			}
			return err
		}
	}
	return Usagef("no verb %q for a service %q; see '%s component describe'", call.Arg(1), call.Arg(0), c.Name)
}
