package podmansim

import (
	"maps"
	"slices"
)

// A Sim is a test's hold on a running Podman.
type Sim struct{ p *podman }

// Counts returns the number of requests so far, and of those that were no reads.
func (s Sim) Counts() (requests, changes int) {
	s.p.mu.Lock()
	defer s.p.mu.Unlock()
	return s.p.requests, s.p.changes
}

// AddImage makes images that need no registry.
func (s Sim) AddImage(names ...string) {
	s.p.mu.Lock()
	defer s.p.mu.Unlock()
	for _, name := range names {
		s.p.images = append(s.p.images, &image{id: newID(), names: []string{name}, size: 5_000_000})
	}
}

// Keep returns a function that brings back today's containers, images, networks, volumes and secrets.
// The files in the volumes are the caller's to bring back, with the rest of the socket's folder.
func (s Sim) Keep() (restore func() error) {
	p := s.p
	p.mu.Lock()
	defer p.mu.Unlock()
	networks, volumes, secrets, kept := maps.Clone(p.networks), maps.Clone(p.volumes), maps.Clone(p.secrets), map[string]container{}
	for id, c := range p.containers {
		if !c.isCopier() { // it is about to remove itself
			kept[id] = c.clone()
		}
	}
	images, names := slices.Clone(p.images), map[*image][]string{}
	for _, i := range images {
		names[i] = i.names
	}
	return func() error {
		p.mu.Lock()
		defer p.mu.Unlock()
		for _, c := range p.containers {
			p.remove(c)
		}
		p.networks, p.volumes, p.secrets = maps.Clone(networks), maps.Clone(volumes), maps.Clone(secrets)
		p.images = slices.Clone(images)
		for _, i := range images {
			i.names = names[i]
		}
		for id, old := range kept {
			c := old.clone()
			p.containers[id], c.process = &c, nil
			if old.process != nil {
				if err := p.launch(&c); err != nil {
					return err
				}
			}
		}
		return nil
	}
}

func (c container) clone() container {
	c.log, c.spec.Networks = slices.Clone(c.log), maps.Clone(c.spec.Networks)
	return c
}
