package compose

import (
	"maps"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/compose-spec/compose-go/v2/types"
	"github.com/distribution/reference"

	"mothership/internal/workload/carry"
)

// image names the registry, which Docker assumes and Podman does not.
// An image that the project builds, or may not pull, gets a name under localhost/: a stranger may own its name on Docker Hub.
func (s *service) image() (image string, followsTag bool) {
	image, build, policy := carry.Take(&s.config.Image), carry.Take(&s.config.Build), carry.Take(&s.config.PullPolicy)
	if strings.Contains(s.config.Platform+"/", "/"+runtime.GOARCH+"/") {
		s.config.Platform = ""
	}
	if !s.isLocal(image, build, policy) {
		always := policy == types.PullPolicyAlways || policy == "daily" || policy == "weekly" || strings.HasPrefix(policy, "every_")
		return fullName(image), always
	}
	if image == "" {
		image = strings.ToLower(s.project.Name + "-" + s.id)
	}
	local := localName(image)
	switch {
	case build != nil:
		s.needs.Images[local] = s.buildArguments(local, *build)
	case s.needs.Images[local] != nil: // another service builds it
	case fullName(image) == local || s.isBuilt(image):
		s.needs.Images[local] = nil
	default:
		s.needs.Images[local] = []string{"tag", fullName(image), local}
	}
	if arguments := s.needs.Images[local]; arguments != nil {
		s.prepare(append([]string{"podman"}, arguments...)...)
	}
	return local, true // as under Compose, a new build replaces the container
}

// isLocal reports whether a service's image is never pulled. Beside a build, only a name with a registry is pulled unasked.
func (s *service) isLocal(image string, build *types.BuildConfig, policy string) bool {
	if image == "" || policy == types.PullPolicyNever || policy == types.PullPolicyBuild {
		return true
	}
	host, _, hasPath := strings.Cut(image, "/")
	namesRegistry := hasPath && strings.ContainsAny(host, ".:")
	return policy == "" && !namesRegistry && (build != nil || s.isBuilt(image))
}

// isBuilt reports whether any service builds an image.
func (s *service) isBuilt(image string) bool {
	for _, services := range []types.Services{s.project.Services, s.project.DisabledServices} {
		for name, other := range services {
			built := other.Image
			if built == "" {
				built = strings.ToLower(s.project.Name + "-" + name)
			}
			if other.Build != nil && fullName(built) == fullName(image) {
				return true
			}
		}
	}
	return false
}

func fullName(image string) string {
	if named, err := reference.ParseNormalizedNamed(image); err == nil {
		return reference.TagNameOnly(named).String()
	}
	return image // validation names the mistake
}

// localName is the name that `podman build` gives a short name.
func localName(image string) string {
	if host, path, hasPath := strings.Cut(strings.TrimPrefix(image, "localhost/"), "/"); hasPath {
		image = strings.ReplaceAll(host, ":", "-") + "/" + path
	}
	return fullName("localhost/" + strings.TrimPrefix(image, "localhost/"))
}

func (s *service) buildArguments(image string, build types.BuildConfig) []string {
	words, context := []string{"build", "-t", image}, s.onHost(carry.Take(&build.Context))
	if file := carry.Take(&build.Dockerfile); file != "" && file != "Dockerfile" {
		if !filepath.IsAbs(file) && filepath.IsAbs(context) {
			file = filepath.Join(context, file)
		}
		words = append(words, "-f", file)
	}
	if target := carry.Take(&build.Target); target != "" {
		words = append(words, "--target", target)
	}
	if network := carry.Take(&build.Network); network != "" {
		words = append(words, "--network", network)
	}
	arguments := carry.Take(&build.Args)
	for _, name := range slices.Sorted(maps.Keys(arguments)) {
		switch text := arguments[name]; {
		case text == nil:
		case isSecret(name, *text) || s.holdsSecret(*text) || placeholders.MatchString(*text):
			words = append(words, "--build-arg", name) // podman takes it from the shell
			s.check(s.at+".build.args."+name, "it is a secret: export it in your shell before you build the image")
		default:
			words = append(words, "--build-arg", name+"="+*text)
		}
	}
	build.CacheFrom, build.CacheTo, build.NoCache, build.Pull, build.Tags, build.Platforms = nil, nil, false, false, nil, nil
	s.rest(s.at+".build", build)
	return append(words, context)
}
