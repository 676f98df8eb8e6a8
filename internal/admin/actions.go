package admin

import (
	"context"
	"net/http"
	"slices"
	"time"

	"github.com/ocxproxy/ocx-proxy/routing"
)

const (
	refresh        = "refresh"
	refreshTimeout = 30 * time.Second
)

func actions() []string {
	return []string{string(routing.Pause), string(routing.Resume), string(routing.Pin), string(routing.Unpin), string(routing.ClearCooldown), refresh}
}

func (h *Handler) act(c *call) (any, error) {
	id, action := c.names[0], c.names[1]
	if !slices.Contains(actions(), action) {
		return nil, fail(http.StatusNotFound, "action_not_found", "there is no action %.40q%s", action, hint(action, actions()))
	}
	if err := h.checkAccount(id); err != nil {
		return nil, err
	}
	if err := h.apply(id, action, c.now); err != nil {
		return nil, err
	}
	if err := h.store(); err != nil {
		return nil, err
	}
	for _, a := range h.describeAll(h.app.Pool.Snapshot(), h.app.Clock.Now()) {
		if a.ID == id {
			return a, nil
		}
	}
	return nil, noAccount(id, nil) // a reload has just removed it
}

func (h *Handler) apply(id, action string, now time.Time) error {
	if action != refresh {
		return h.app.Pool.Apply(id, routing.Action(action), now)
	}
	ctx, cancel := context.WithTimeout(h.closing, refreshTimeout)
	defer cancel()
	if err := h.app.Refresh(ctx, id); err != nil {
		return fail(http.StatusBadGateway, "refresh_failed", "account %s was not refreshed: %v", id, err)
	}
	return nil
}

// store makes an action last before it is acknowledged.
func (h *Handler) store() error {
	if err := h.app.Flush(); err != nil {
		return fail(http.StatusInsufficientStorage, "not_stored", "this has taken effect, but a restart would undo it: %v", err)
	}
	return nil
}

func (h *Handler) checkAccount(id string) error {
	var ids []string
	for _, a := range h.app.Pool.Snapshot().Accounts {
		ids = append(ids, a.ID)
	}
	if !slices.Contains(ids, id) {
		return noAccount(id, ids)
	}
	return nil
}

func noAccount(id string, ids []string) error {
	return fail(http.StatusNotFound, "account_not_found", "there is no account %.80q%s", id, hint(id, ids))
}

func (h *Handler) reload(*call) (any, error) {
	if err := h.app.Reload(); err != nil {
		return nil, fail(http.StatusBadRequest, "invalid_settings", "the last good settings still apply: %v", err)
	}
	return h.health(), nil
}
