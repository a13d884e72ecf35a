package main

import (
	"context"
	"fmt"
	"net/http"
	"time"
)

// work calls the monitor when a call is due, and at once when the settings have changed.
func work(ctx context.Context, s *store) error {
	var last beat
	for tick := time.Tick(time.Second); ; {
		current, err := s.settings()
		if err != nil {
			return err
		}
		if current.URL != "" && (last.Revision != current.Revision || time.Since(last.At).Seconds() >= float64(current.Seconds)) {
			last = beat{Revision: current.Revision, At: time.Now()}
			if err := call(ctx, current, s.vault); err != nil {
				last.Failure = err.Error()
			}
			if err := s.write("beat.json", last); err != nil {
				return err
			}
		}
		select {
		case <-tick:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func call(ctx context.Context, s settings, v vault) error {
	token, err := v.open(tokenPlace, s.Token)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, s.URL, nil)
	if err != nil {
		return err
	}
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	reply, err := (&http.Client{Timeout: 10 * time.Second}).Do(request)
	if err != nil {
		return err
	}
	defer reply.Body.Close()
	if reply.StatusCode/100 != 2 {
		return fmt.Errorf("the monitor answered with status %d", reply.StatusCode)
	}
	return nil
}
