package container

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"strings"

	"mothership/internal/cli"
	"mothership/internal/files"
	"mothership/internal/workload/kube"
	"mothership/internal/workload/secret"
	"mothership/internal/workload/topology"
)

func exportCommand() *cli.Command {
	return &cli.Command{
		Name: "export", Args: "FILE", Summary: "Print a topology as Kubernetes Deployments, Services and claims",
		Example: "container-manager export shop.yaml --format kube --secrets shop-secrets.yaml >shop-kube.yaml",
		Flags: []cli.Flag{
			variableFlag(), cli.String("format", "the `FORMAT`, which is kube"),
			cli.String("secrets", "write the Secret that they refer to into a new `FILE`"),
			cli.String("addon", "the addon's `KEY`, for the labels (default: the topology's name)"),
			cli.Strings("id", "the number of a user or group in its image, as `NAME=NUMBER`"),
			cli.String("storage", "the `SIZE` of each claim (default: 10Gi)"),
		},
		Run: runExport,
	}
}

var quantity = regexp.MustCompile(`^[1-9][0-9]*[MGT]i?$`)

func runExport(ctx context.Context, call *cli.Call) error {
	options := kube.Options{Addon: call.String("addon"), Storage: cmp.Or(call.String("storage"), kube.DefaultStorage), IDs: map[string]string{}}
	for _, pair := range call.StringSlice("id") {
		name, number, _ := strings.Cut(pair, "=")
		options.IDs[name] = number
	}
	if format := cmp.Or(call.String("format"), "kube"); format != "kube" {
		return cli.Usagef("no format %q; there is kube", format)
	}
	if !quantity.MatchString(options.Storage) {
		return cli.Usagef("--storage takes a size such as 500Mi or 20Gi")
	}
	g, err := compile(call)
	if err != nil {
		return err
	}
	export, err := kube.New(g, options)
	if err != nil {
		return err
	}
	if path := call.String("secrets"); path != "" {
		if err := writeSecret(ctx, call, export, g.Name, path); err != nil {
			return err
		}
	} else if export.NeedsSecret() {
		export.Notes = append(export.Notes, "the objects refer to a Secret, which --secrets FILE writes")
	}
	if call.Bool("json") {
		return call.PrintJSON(export)
	}
	for _, note := range export.Notes {
		call.Env.Log.Infof("note: %s", note)
	}
	text, err := kube.Encode(export.Objects...)
	if err == nil {
		_, err = call.Stdout.Write(text)
	}
	return err
}

func writeSecret(ctx context.Context, call *cli.Call, export *kube.Export, name, path string) error {
	if files.Exists(path) {
		return fmt.Errorf("%s exists, and is left as it is", path)
	}
	object, err := export.Secret(func(v topology.Value, wholeFile bool) (string, error) {
		return secret.Content(ctx, call.Env.Config, name, v, wholeFile, true)
	})
	if err != nil {
		return err
	}
	text, err := kube.Encode(object)
	if err != nil {
		return err
	}
	return files.Write(path, text, files.Private)
}
