package component

import (
	"context"

	"mothership/internal/engine"
	"mothership/internal/site/local"
)

// A Service is a module service that a component provides in place of a module's scripts.
type Service struct {
	Name  string // provider:service
	Verbs map[ServiceVerb]ServiceFunc
}

// A ServiceFunc does one verb for a module. It returns Absent if the system behind it is not configured.
type ServiceFunc func(ctx context.Context, env local.Env, request ServiceRequest) (ServiceReply, error)

// A GraphFunc plans a module's share of a service, and applies it if the verb Applies. For Delete, that share is nothing.
type GraphFunc func(ctx context.Context, env local.Env, request ServiceRequest) (engine.Result, error)

// GraphService is a service that a graph describes whole. Its test is that the plan is empty.
func GraphService(name string, converge GraphFunc) Service {
	service := Service{Name: name, Verbs: map[ServiceVerb]ServiceFunc{}}
	for _, verb := range []ServiceVerb{Install, Update, Delete, Plan, Test} {
		service.Verbs[verb] = func(ctx context.Context, env local.Env, request ServiceRequest) (ServiceReply, error) {
			return Converged(converge(ctx, env, request))
		}
	}
	return service
}
