package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"mothership/internal/cli/table"
	"mothership/internal/component"
)

// serviceCommands declares `COMPONENT service NAME VERB MODULE [ARG...]`, which behaves as VERB-service.sh does.
func (c Component) serviceCommands() []*Command {
	if len(c.Services) == 0 {
		return nil
	}
	return []*Command{{
		Name: "service", Args: "SERVICE VERB MODULE [ARG...]", Summary: "Serve a module; module-manager calls this",
		Example: c.Name + " service " + c.Services[0].Name + " test shop",
		Flags: []Flag{
			Bool("allow-disruption", "make changes that need downtime"),
			Bool("destroy", "with delete: also destroy what holds the module's data"),
			Bool("adopt", "take over what is in the way and is not ours"),
			String("detail", "what else the service is told, as `JSON`"),
			Int("protocol", "reply in JSON of version `N`, and show the text as progress"),
		},
		Run: c.serve,
	}}
}

func (c Component) serve(ctx context.Context, call *Call) error {
	request, err := serviceRequest(call)
	if err != nil {
		return WithCode(ExitUsage, err)
	}
	i := slices.IndexFunc(c.Services, func(s component.Service) bool { return s.Name == call.Arg(0) && s.Verbs[request.Verb] != nil })
	if i < 0 {
		return Usagef("no verb %q for a service %q; see '%s component describe'", request.Verb, call.Arg(0), c.Name)
	}
	reply, err := c.Services[i].Verbs[request.Verb](ctx, call.Env, request)
	reply.Conclude(request.Verb, err)
	if !call.IsSet("protocol") {
		return call.Finish(reply, reply.Verdict.Status())
	}
	shown := reply
	shown.Fingerprint = "" // it is only for the caller
	return errors.Join(table.Write(call.Env.Log.Writer(), shown.Text), call.PrintJSON(reply), Exit(reply.Verdict.Status()))
}

func serviceRequest(call *Call) (request component.ServiceRequest, err error) {
	request = component.ServiceRequest{
		Verb: component.ServiceVerb(call.Arg(1)), Module: call.Arg(2),
		AllowDisruption: call.Bool("allow-disruption"), Destroy: call.Bool("destroy"), Adopt: call.Bool("adopt"),
	}
	if call.IsSet("detail") {
		request.Detail = json.RawMessage(call.String("detail"))
	}
	switch rest := call.Args().Slice()[3:]; {
	case call.IsSet("protocol") && call.Int("protocol") != component.ServiceProtocol:
		err = fmt.Errorf("this component speaks protocol %d, not %d", component.ServiceProtocol, call.Int("protocol"))
	case request.Verb == component.Snapshot:
		request.Snapshot, err = component.ParseSnapshot(rest)
	case len(rest) > 0:
		err = fmt.Errorf("unexpected argument %q", rest[0])
	}
	return request, err
}
