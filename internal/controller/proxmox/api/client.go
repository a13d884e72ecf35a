// Package api is a thin client of the Proxmox VE API, for 8.4 and 9.
package api

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"mothership/internal/cli/progress"
	"mothership/internal/device/https"
	"mothership/internal/engine"
	"mothership/internal/site/local"
	"mothership/internal/site/settings"
)

// taskLimit bounds one task. Cloning or moving a large disk is the longest.
const taskLimit = 2 * time.Hour

// A Client talks to a cluster through whichever of its nodes answers.
type Client struct {
	http *https.Client
	log  progress.Log
}

// New returns a client for the cluster in the settings.
func New(env local.Env) (*Client, error) {
	d := env.Settings.Proxmox
	if s, err := env.Config.Site(); err == nil {
		d.FallbackURLs = append(slices.Clone(d.FallbackURLs), siblings(d, s.Nodes)...)
	}
	client, err := https.New("proxmox", d)
	if err != nil {
		return nil, err
	}
	path := https.CredentialsFile(d, ".proxmox-credentials.txt")
	login, err := https.ReadCredentials(path, "token", "secret")
	if err != nil {
		return nil, err
	}
	token := strings.TrimSuffix(strings.TrimPrefix(login["token"], "PVEAPIToken=")+"="+login["secret"], "=")
	if _, secret, whole := strings.Cut(token, "="); whole {
		client.Conceal(secret)
	} else {
		return nil, fmt.Errorf("%w, as token=USER@REALM!NAME=SECRET", https.Missing("proxmox", path, "token"))
	}
	client.Prepare = func(r *http.Request) { r.Header.Set("Authorization", "PVEAPIToken="+token) }
	return &Client{client, env.Log}, nil
}

// siblings are the addresses of the site's other nodes, if the URL is that of one of them.
func siblings(d settings.Device, nodes []string) (urls []string) {
	u, err := url.Parse(d.URL)
	if err != nil {
		return nil
	}
	first, domain, qualified := strings.Cut(u.Host, ".")
	for _, node := range nodes {
		if qualified && node != first && slices.Contains(nodes, first) {
			urls = append(urls, fmt.Sprintf("%s://%s.%s", u.Scheme, node, domain))
		}
	}
	return urls
}

// Params are the parameters of a call.
type Params map[string]string

// envelope is every reply. Changes is there while a node's network has edits that are not applied.
type envelope struct {
	Data    json.RawMessage `json:"data"`
	Changes string          `json:"changes"`
}

func (c *Client) call(ctx context.Context, method, path string, params Params) (reply envelope, err error) {
	values := url.Values{}
	for key, value := range params {
		values.Set(key, value)
	}
	request := https.Request{Method: method, Path: "/api2/json" + path, Form: values}
	if method == http.MethodGet || method == http.MethodDelete { // a body on these is refused
		request.Query, request.Form = values, nil
	}
	if err = c.http.Do(ctx, request, &reply); err == nil && reply.Data == nil {
		err = fmt.Errorf("proxmox: the reply to %s has no data", path)
	}
	return reply, classify(err)
}

// classify finds the refusals that pass by themselves. A lock is waited for, and never forced.
func classify(err error) error {
	for _, phrase := range []string{"can't lock file", "is locked", "checksum mismatch", "got timeout"} {
		if err != nil && strings.Contains(err.Error(), phrase) {
			return engine.TransientFault("locked", err)
		}
	}
	return err
}

// Get reads something.
func (c *Client) Get(ctx context.Context, path string, params Params, result any) error {
	reply, err := c.call(ctx, http.MethodGet, path, params)
	if err != nil {
		return err
	}
	if string(reply.Data) == "null" || json.Unmarshal(reply.Data, result) != nil {
		return fmt.Errorf("proxmox: the reply to %s cannot be read", path)
	}
	return nil
}

// Do changes something. If that starts a task, it is awaited and judged by its exit status, since HTTP 200 only means "started".
func (c *Client) Do(ctx context.Context, method, path string, params Params) error {
	reply, err := c.call(ctx, method, path, params)
	var upid string
	if err != nil || json.Unmarshal(reply.Data, &upid) != nil || !strings.HasPrefix(upid, "UPID:") {
		return err
	}
	var task struct{ Status, Exitstatus, Type string }
	err = engine.Poll(ctx, taskLimit, PollPause, func() (bool, error) {
		err := c.Get(ctx, fmt.Sprintf("/nodes/%s/tasks/%s/status", strings.Split(upid, ":")[1], url.PathEscape(upid)), nil, &task)
		return task.Status == "stopped", err
	})
	switch {
	case err != nil: // it may still be running, so it must not be started again
		return engine.FinalFault("task", fmt.Errorf("lost sight of task %s: %s", upid, err.Error()))
	case strings.HasPrefix(task.Exitstatus, "WARNINGS:"):
		c.log.Warnf("task %s of %s ended with %s; see its log in Proxmox", task.Type, path, task.Exitstatus)
	case task.Exitstatus != "OK":
		return classify(engine.FinalFault("task", fmt.Errorf("task %s of %s failed: %s", task.Type, path, cmp.Or(task.Exitstatus, "it has no exit status"))))
	}
	return nil
}

// PollPause is the longest pause between two questions about a task or a guest.
const PollPause = 2 * time.Second

// Network lists a node's interfaces, and says whether it has edits that wait to be applied.
func (c *Client) Network(ctx context.Context, node string) (interfaces []Fields, edited bool, err error) {
	reply, err := c.call(ctx, http.MethodGet, "/nodes/"+url.PathEscape(node)+"/network", nil)
	if err == nil {
		err = json.Unmarshal(reply.Data, &interfaces)
	}
	return interfaces, reply.Changes != "", err
}
