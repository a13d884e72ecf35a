// Package registry asks image registries for tags and digests. It pulls nothing, and so uses up no quota of pulls.
package registry

import (
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"time"

	"go.podman.io/image/v5/docker"
	"go.podman.io/image/v5/types"

	"mothership/internal/controller/podman/api"
)

// answerLimit covers all pages of a long list of tags, and the library's waits for a registry that asks for them.
const answerLimit = 90 * time.Second

// rateLimited matches the library's words for status 429. It gives that a type of its own only for some requests.
var rateLimited = regexp.MustCompile(`StatusCode: 429|too ?many ?requests`)

// A Session asks one registry one thing at a time, and each thing once.
// After the registry has said that it is too much, or has not answered, it is not asked again.
type Session struct {
	answers map[string]answer
	gaveUp  error
}

type answer struct {
	values []string
	err    error
}

// NewSession begins to ask a registry.
func NewSession() *Session { return &Session{answers: map[string]answer{}} }

// Digest says what a tag means now.
func (s *Session) Digest(ctx context.Context, repository, tag string) (string, error) {
	values, err := s.ask(ctx, repository+":"+tag, func(ctx context.Context, system *types.SystemContext, ref types.ImageReference) ([]string, error) {
		digest, err := docker.GetDigest(ctx, system, ref)
		return []string{digest.String()}, err
	})
	if err != nil {
		return "", err
	}
	return values[0], nil
}

// Tags lists a repository's tags.
func (s *Session) Tags(ctx context.Context, repository string) ([]string, error) {
	return s.ask(ctx, repository, docker.GetRepositoryTags)
}

type question func(context.Context, *types.SystemContext, types.ImageReference) ([]string, error)

func (s *Session) ask(ctx context.Context, name string, do question) ([]string, error) {
	if known, found := s.answers[name]; found {
		return known.values, known.err
	}
	if s.gaveUp != nil {
		return nil, s.gaveUp
	}
	ref, err := docker.ParseReference("//" + name)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, answerLimit)
	defer cancel()
	values, err := do(ctx, &types.SystemContext{AuthFilePath: api.AuthFile(), SystemRegistriesConfPath: os.Getenv("CONTAINERS_REGISTRIES_CONF")}, ref)
	switch {
	case err != nil && rateLimited.MatchString(err.Error()):
		s.gaveUp = errors.New("it limits the rate of requests")
		err = s.gaveUp
	case err != nil && ctx.Err() != nil:
		s.gaveUp = fmt.Errorf("it gave no answer within %s", answerLimit)
		err = s.gaveUp
	}
	s.answers[name] = answer{values, err}
	return values, err
}
