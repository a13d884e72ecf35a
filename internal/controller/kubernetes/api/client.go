// Package api is the client of one namespace of a Kubernetes cluster.
//
// It uses client-go's REST client without the generated clientset, which would link every API group.
package api

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strconv"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"

	"mothership/internal/engine"
	"mothership/internal/site/settings"
	"mothership/internal/workload/kube"
	"mothership/internal/workload/runner"
)

// Pod is the one kind that is only read.
const Pod = "Pod"

const (
	fieldManager = "mothership"
	// stopManager sets the fields with which a workload is stopped. An apply takes those back unasked.
	stopManager = "mothership-stop"
	answerLimit = 30 * time.Second
)

// resources has the API group's path and the resource of each kind.
var resources = map[string][2]string{
	kube.Claim: {"/api/v1", "persistentvolumeclaims"}, kube.Secret: {"/api/v1", "secrets"}, kube.Service: {"/api/v1", "services"},
	kube.Deployment: {"/apis/apps/v1", "deployments"}, kube.Job: {"/apis/batch/v1", "jobs"}, kube.CronJob: {"/apis/batch/v1", "cronjobs"},
	kube.Policy: {"/apis/networking.k8s.io/v1", "networkpolicies"}, kube.Ingress: {"/apis/networking.k8s.io/v1", "ingresses"},
	Pod: {"/api/v1", "pods"},
}

// ErrNoCluster means that the settings name no cluster.
var ErrNoCluster = errors.New("the settings have no [kubernetes]")

// A Client is safe for use by several goroutines.
type Client struct {
	rest      *rest.RESTClient
	config    *rest.Config
	namespace string
}

// Connect reads the kubeconfig, and sends nothing.
func Connect(s settings.Kubernetes) (*Client, error) {
	if s.Kubeconfig == "" {
		return nil, fmt.Errorf("%w: give its kubeconfig and namespace in %s", ErrNoCluster, settings.Path())
	}
	klog.SetSlogLogger(slog.New(slog.DiscardHandler)) // client-go logs the usual end of a stream as an error
	rules := &clientcmd.ClientConfigLoadingRules{ExplicitPath: s.Kubeconfig}
	config, err := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &clientcmd.ConfigOverrides{CurrentContext: s.Context}).ClientConfig()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", s.Kubeconfig, err)
	}
	scheme := runtime.NewScheme() // only for the Status in which the server explains an error
	metav1.AddToGroupVersion(scheme, schema.GroupVersion{Version: "v1"})
	config.NegotiatedSerializer = serializer.NewCodecFactory(scheme).WithoutConversion()
	config.GroupVersion = &schema.GroupVersion{Version: "v1"}
	config.QPS, config.WarningHandler = -1, rest.NoWarnings{} // the engine bounds the requests under way
	client, err := rest.RESTClientFor(config)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", s.Kubeconfig, err)
	}
	return &Client{client, config, s.Namespace}, nil
}

func (c *Client) at(request *rest.Request, kind string, rest ...string) *rest.Request {
	return request.AbsPath(append([]string{resources[kind][0], "namespaces", c.namespace, resources[kind][1]}, rest...)...)
}

// send classifies the server's refusals.
func send(ctx context.Context, request *rest.Request) ([]byte, error) {
	result := request.Timeout(answerLimit).Do(ctx)
	body, _ := result.Raw() // its error lacks the server's explanation
	switch err := result.Error(); {
	case err == nil:
		return body, nil
	case apierrors.IsUnauthorized(err):
		return nil, engine.PermanentFault("login-refused", errors.New("the cluster refuses the login in the kubeconfig"))
	case apierrors.IsForbidden(err) && strings.Contains(err.Error(), " cannot "): // a quota or a policy forbids in other words
		return nil, engine.PermanentFault("refused", fmt.Errorf("%w: check the setting kubernetes.namespace, and that role.yaml is applied there", err))
	case apierrors.IsForbidden(err), apierrors.IsInvalid(err), apierrors.IsBadRequest(err), apierrors.IsNotFound(err):
		return nil, engine.PermanentFault("refused", err)
	case apierrors.HasStatusCause(err, metav1.CauseTypeFieldManagerConflict):
		return nil, engine.PermanentFault(engine.FaultForeign, err)
	default:
		return nil, engine.TransientFault(runner.Unreachable, fmt.Errorf("the cluster does not answer: %w", err))
	}
}

// ApplyOptions steer a server-side apply.
type ApplyOptions struct {
	// Force takes the fields that another manager owns.
	Force  bool
	DryRun bool
}

// Apply sets our fields of an object, and returns the object as it is afterwards.
func (c *Client) Apply(ctx context.Context, key engine.Key, body kube.Object, options ApplyOptions) (*Object, error) {
	data, err := json.Marshal(body)
	if err != nil {
		return nil, err
	}
	request := c.at(c.rest.Patch(types.ApplyPatchType), key.Kind, key.Name).Body(data).
		Param("fieldManager", fieldManager).Param("fieldValidation", metav1.FieldValidationStrict).Param("force", strconv.FormatBool(options.Force))
	if options.DryRun {
		request.Param("dryRun", metav1.DryRunAll)
	}
	object, err := sendFor(ctx, key, request)
	if !options.Force && conflictsOnlyWithStop(err) {
		options.Force = true
		return c.Apply(ctx, key, body, options)
	}
	return object, err
}

func sendFor(ctx context.Context, key engine.Key, request *rest.Request) (*Object, error) {
	reply, err := send(ctx, request)
	if err != nil {
		return nil, err
	}
	object := &Object{Kind: key.Kind}
	return object, json.Unmarshal(reply, object)
}

func conflictsOnlyWithStop(err error) bool {
	var refusal *apierrors.StatusError
	if !errors.As(err, &refusal) || !apierrors.HasStatusCause(refusal, metav1.CauseTypeFieldManagerConflict) {
		return false
	}
	isOther := func(cause metav1.StatusCause) bool {
		return !strings.Contains(cause.Message, strconv.Quote(stopManager))
	}
	return !slices.ContainsFunc(refusal.ErrStatus.Details.Causes, isOther)
}

// Override changes some fields of an object's spec, until the next Apply that sets them.
func (c *Client) Override(ctx context.Context, key engine.Key, spec kube.Object) (*Object, error) {
	data, err := json.Marshal(kube.Object{"spec": spec})
	if err != nil {
		return nil, err
	}
	return sendFor(ctx, key, c.at(c.rest.Patch(types.MergePatchType), key.Kind, key.Name).Param("fieldManager", stopManager).Body(data))
}

// Delete removes just that object, and not a newer one of its name. It stays listed until its pods have gone.
func (c *Client) Delete(ctx context.Context, object *Object) error {
	options := metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: &object.UID}}
	if object.HasPods() {
		options.PropagationPolicy = new(metav1.DeletePropagationForeground)
	}
	data, err := json.Marshal(options)
	if err != nil {
		return err
	}
	_, err = send(ctx, c.at(c.rest.Delete(), object.Kind, object.Name).SetHeader("Content-Type", runtime.ContentTypeJSON).Body(data))
	if apierrors.IsNotFound(err) || apierrors.IsConflict(err) {
		return nil
	}
	return err
}
