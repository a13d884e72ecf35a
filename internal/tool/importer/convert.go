package importer

import (
	"context"
	"encoding/json"
	"fmt"

	"mothership/internal/cli"
	"mothership/internal/workload/compose"
	"mothership/internal/workload/conversion"
)

// converters has the converter of each kind of release.
var converters = map[conversion.Kind]func(context.Context, conversion.Request) conversion.Answer{
	conversion.Compose: compose.Convert,
	conversion.App:     compose.ConvertApp,
}

func convertCommand() *cli.Command {
	return &cli.Command{Name: conversion.Verb, Summary: "Convert the release that standard input names", Hidden: true, Tolerant: true, Run: runConvert}
}

func runConvert(ctx context.Context, call *cli.Call) error {
	var request conversion.Request
	if err := json.NewDecoder(call.Stdin).Decode(&request); err != nil {
		return err
	}
	convert := converters[request.Kind]
	if request.Protocol != conversion.Protocol || convert == nil {
		return fmt.Errorf("%s is of another release: it cannot convert %q with protocol %d", conversion.Importer, request.Kind, request.Protocol)
	}
	return json.NewEncoder(call.Stdout).Encode(convert(ctx, request))
}
