package executor

import (
	"crypto/rand"
	"maps"
	"net/http"
	"sync"
	"time"

	"mothership/internal/addon"
	"mothership/internal/addon/access"
	"mothership/internal/addon/action"
	"mothership/internal/addon/wire"
)

// ticketLife is how long a user may look at a plan before confirming it.
const ticketLife = 5 * time.Minute

// A ticket is a plan that one sign-in has seen. It lives in memory, so a restart makes every ticket stale.
type ticket struct {
	request action.Request
	holder  string
	basis   string
	issued  time.Time
}

type tickets struct {
	mu   sync.Mutex
	open map[string]ticket
}

func (t *tickets) issue(new ticket) (id string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.open == nil {
		t.open = map[string]ticket{}
	}
	maps.DeleteFunc(t.open, func(_ string, old ticket) bool { return time.Since(old.issued) > ticketLife })
	id = rand.Text()
	t.open[id] = new
	return id
}

func (t *tickets) redeem(id, holder string) (ticket, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	found, known := t.open[id]
	if !known || found.holder != holder || time.Since(found.issued) > ticketLife {
		return found, addon.Conflict.Errorf("this confirmation was used before, is too old, or is not yours: choose the action again")
	}
	delete(t.open, id)
	return found, nil
}

// offer says what an action would do, and changes nothing.
func (e *executor) offer(r *http.Request, user access.User) (any, error) {
	var request action.Request
	if err := wire.Read(r, &request); err != nil {
		return nil, err
	}
	plan, err := request.Plan()
	if err != nil {
		return nil, err
	}
	target, err := e.find(r.Context(), request)
	if err != nil {
		return nil, err
	}
	if plan.Effects, err = e.effects(r.Context(), request, target); err != nil {
		return nil, err
	}
	plan.Ticket = e.tickets.issue(ticket{request, user.ID, target.basis(), time.Now()})
	return plan, nil
}

// confirm starts the action of a ticket, unless its subject has changed since the plan.
func (e *executor) confirm(r *http.Request, user access.User) (any, error) {
	var confirmation struct{ Ticket string }
	if err := wire.Read(r, &confirmation); err != nil {
		return nil, err
	}
	confirmed, err := e.tickets.redeem(confirmation.Ticket, user.ID)
	if err != nil {
		e.env.Log.Warnf("refused a confirmation of %q: %s", user.Name, err)
		return nil, err
	}
	target, err := e.find(r.Context(), confirmed.request)
	if err != nil {
		return nil, err
	}
	if target.basis() != confirmed.basis {
		return nil, addon.Conflict.Errorf("%s has changed since you saw the plan, so nothing was done: choose the action again", target.name)
	}
	return e.runner.start(confirmed.request, user)
}
