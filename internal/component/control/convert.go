package control

import (
	"context"

	"mothership/internal/component/process"
	"mothership/internal/component/program"
	"mothership/internal/site/local"
	"mothership/internal/workload/conversion"
)

// Convert has compose-importer make a topology of a release.
func Convert(ctx context.Context, env local.Env, request conversion.Request) (answer conversion.Answer, err error) {
	err = Send(ctx, env, conversion.Importer, conversion.Verb, request, &answer)
	return answer, err
}

// ImporterIdentity changes when compose-importer is replaced.
func ImporterIdentity() string {
	path, _ := program.Find(conversion.Importer) // Convert says that it is missing
	return process.Identity(path)
}
