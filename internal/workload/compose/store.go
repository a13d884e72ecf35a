package compose

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/compose-spec/compose-go/v2/types"

	"mothership/internal/appstore"
	"mothership/internal/appstore/model"
	"mothership/internal/workload/conversion"
)

// A storeApp is a project that comes from an app store.
type storeApp struct {
	*model.App
	route *model.Route
}

// ConvertApp converts an app of a store. Whoever applies the topology checks the owner's consent to all that it asks of the host.
func ConvertApp(ctx context.Context, request conversion.Request) (answer conversion.Answer) {
	request.Allow, request.Kept = []string{conversion.AllowSocket}, ""
	app := &model.App{Dir: filepath.Dir(request.File)}
	answer = ConvertWith(ctx, Options{Files: []string{request.File}, Name: request.Name, Module: &request, app: &storeApp{App: app}})
	answer.Inputs = append(slices.Concat(answer.Inputs, app.Inputs), request.File, filepath.Join(app.Dir, appstore.ConfigFile))
	answer.Needs.Project = "" // it takes over no project that has its name
	for _, note := range app.Notes {
		answer.Findings.Warnf(strings.TrimPrefix(request.File, request.Copy), "services", "%s", note)
	}
	for i, found := range answer.Findings {
		answer.Findings[i].Field, answer.Findings[i].Message = appstore.Printable(found.Field), appstore.Printable(found.Message)
	}
	return answer
}

// loadApp reads the app's Compose file alone, with no variables but the app's own.
func (c *converter) loadApp(ctx context.Context, dir string) (project *types.Project, err error) {
	app := c.app
	if app.App.App, err = appstore.Read(dir); err != nil {
		return nil, err
	}
	variables, secrets := maps.Clone(c.Module.Variables), slices.Clone(c.Module.Secrets)
	for _, name := range secrets {
		variables[name] = placeholder(name)
	}
	app.Values = app.App.App.Values(c.Module.Name, variables)
	path, err := appstore.Path(dir, appstore.ComposeFile)
	if err != nil {
		return nil, err
	}
	text, err := read(path)
	if err != nil {
		return nil, err
	}
	if text, err = app.Confine(text); err != nil {
		return nil, err
	}
	details := types.ConfigDetails{WorkingDir: dir, Environment: maps.Clone(app.Values), ConfigFiles: []types.ConfigFile{{Filename: path, Content: text}}}
	if project, err = c.loadDetails(ctx, details, &guard{converter: c}); err != nil {
		return nil, err
	}
	if hasForgedPlaceholder(project, secrets) {
		return nil, errors.New(path + ": it imitates the mark of a secret")
	}
	for name := range variables { // most apps use only some of the site's
		c.used[name] = true
	}
	clear(c.unset) // as under Runtipi, an optional field is empty
	app.route, err = app.Rewrite(project)
	return project, err
}

// hasForgedPlaceholder finds a placeholder that we did not put there. The topology would fill it in after the app has been checked.
func hasForgedPlaceholder(project *types.Project, secrets []string) bool {
	raw, err := json.Marshal([]any{project.Services, project.Networks, project.Volumes, project.Secrets, project.Configs})
	for _, found := range placeholders.FindAllString(strings.ToLower(string(raw)), -1) {
		if !slices.ContainsFunc(secrets, func(name string) bool { return placeholder(name) == strings.TrimPrefix(found, "$") }) {
			return true
		}
	}
	return err != nil
}

// routeKey is the key by which a Compose file gives a service a route.
const routeKey = "x-route"

// route is the service's route: its x-route, or ours if it has the pages of an app from a store.
func (s *service) route() (route mapping) {
	if s.app == nil {
		return s.givenRoute()
	}
	if s.app.route != nil && s.app.route.Service == s.id {
		route.put("port", s.app.route.Port)
		route.set("tls", s.app.route.TLS)
	}
	return route
}

// givenRoute reads x-route. The topology checks its keys.
func (s *service) givenRoute() (route mapping) {
	written := s.config.Extensions[routeKey]
	given, _ := written.(map[string]any)
	for _, key := range slices.Sorted(maps.Keys(given)) {
		if given[key] != nil {
			route.put(key, fmt.Sprint(given[key]))
		}
	}
	if written != nil && len(route) == 0 {
		s.refusals.Errorf(s.shownFile(), s.at+"."+routeKey, "must be a mapping with the container's port, such as {port: 3000}")
	}
	return route
}

// refuseStrayRoute refuses an x-route at the top of the file, unless a service has one too: then it may be that one's anchor.
func (c *converter) refuseStrayRoute() {
	if c.project.Extensions[routeKey] == nil {
		return
	}
	for _, service := range c.project.AllServices() {
		if service.Extensions[routeKey] != nil {
			return
		}
	}
	c.refusals.Errorf(c.shownFile(), routeKey, "it belongs to no service: indent it under the one that serves the pages")
}
