package dispatch

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ocxproxy/ocx-proxy/internal/config"
	"github.com/ocxproxy/ocx-proxy/internal/wire"
	"github.com/ocxproxy/ocx-proxy/routing"
)

// An ownError is a refusal by the proxy itself.
type ownError struct {
	status        int
	code, message string
	until         time.Time // when to try again, for a 429
	mustAct       bool      // only the user can mend it
}

func (e *ownError) Error() string { return e.message }

func badRequest(code, format string, args ...any) *ownError {
	return &ownError{status: http.StatusBadRequest, code: code, message: fmt.Sprintf(format, args...)}
}

func badGateway(code, format string, args ...any) *ownError {
	return &ownError{status: http.StatusBadGateway, code: code, message: fmt.Sprintf(format, args...)}
}

// mustAct is a 400, because Codex shows that at once and retries other statuses for long.
func mustAct(code, format string, args ...any) *ownError {
	e := badRequest(code, format, args...)
	e.mustAct = true
	return e
}

func mustWait(exhausted bool, until time.Time, message string) *ownError {
	e := &ownError{status: http.StatusTooManyRequests, code: "rate_limit_exceeded", message: message, until: until}
	if exhausted {
		e.code = "usage_limit_reached"
	}
	return e
}

func keyMustWait(name string, until time.Time, overBudget bool) *ownError {
	if overBudget {
		return mustWait(true, until, "Client key "+name+" has spent its daily_budget_usd")
	}
	return mustWait(false, until, "Client key "+name+" is at its requests_per_minute")
}

// previousNotFound makes Codex send the whole history again, and show nothing.
const previousNotFound = "previous_response_not_found"

func errPreviousResponse() *ownError {
	return badRequest(previousNotFound,
		"The account that serves this request does not have its previous_response_id. Send the whole input without it.")
}

// setbacks sums up one pass through a turn's plan.
type setbacks struct {
	failure   *failure  // the one that tells the client most
	returns   time.Time // when the first account that is out comes back
	exhausted bool
	lockedOut bool // an account refused history that cannot be done without
}

// telling reports whether a failure says more than that some accounts are spent:
// trying again, or compacting, may get the turn through.
func (f *failure) telling() bool {
	return f != nil && (f.cause == wire.Unavailable || f.class == routing.Network || f.class == routing.Credential || f.cause == wire.ContextTooLong)
}

func (s *setbacks) note(f *failure) {
	if (f.own != nil || f.reply != nil) && (f.telling() || !s.failure.telling()) {
		s.failure = f
	}
}

func (s *setbacks) noteShortage(d routing.Decision) {
	s.exhausted = s.exhausted || d.Exhausted
	if !d.Until.IsZero() && (s.returns.IsZero() || d.Until.Before(s.returns)) {
		s.returns = d.Until
	}
}

// giveUp answers a turn that nobody could serve.
func (t *turn) giveUp() *Reply {
	switch {
	case t.ctx.Err() != nil:
		return t.answer(t.abandoned())
	case t.failure.telling():
		return t.answer(t.failure)
	case t.lockedOut:
		return t.refuse(t.errLockedHistory())
	case !t.returns.IsZero() && t.exhausted:
		return t.refuse(mustWait(true, t.returns, "Every ocx account that could serve this model is at its limit; see `ocx status`"))
	case !t.returns.IsZero():
		return t.refuse(mustWait(false, t.returns, "Every ocx account that could serve this model has been told to slow down"))
	case t.failure != nil:
		return t.answer(t.failure)
	default:
		return t.refuse(t.errNoUsableAccount())
	}
}

// answer ends the turn with a failure.
func (t *turn) answer(f *failure) *Reply {
	if f.own == nil {
		t.record.Account, t.record.Reason, t.record.Outcome = f.account, f.reason, string(f.class)
		return f.reply
	}
	reply := t.refuse(f.own)
	if f.class != "" && f.cause != wire.PreviousResponse {
		t.record.Outcome = string(f.class)
	}
	return reply
}

func (t *turn) refuse(err error) *Reply {
	e, _ := errors.AsType[*ownError](err)
	t.record.Outcome, t.record.Error = "refused", e.code
	code := e.code
	if e.mustAct && t.request.fromCodex() {
		code = "invalid_prompt" // Codex prints any other 400 as raw JSON
	}
	reply := Refusal(e.status, code, e.message)
	reply.Header.Set("X-Ocx-Error", e.code)
	if e.until.IsZero() {
		return reply
	}
	wait := max(1, int(math.Ceil(e.until.Sub(t.now()).Seconds())))
	reply.Header.Set("Retry-After", strconv.Itoa(wait))
	detail := map[string]any{"type": e.code, "code": e.code, "message": fmt.Sprintf("%s. Please try again in %ds.", e.message, wait)}
	if e.code == "usage_limit_reached" {
		reply.Header.Set("X-Codex-Promo-Message", e.message)
		detail["resets_at"] = e.until.Add(time.Second - 1).Unix() // Codex takes nothing but an integer
	}
	reply.Body = wire.Marshal(map[string]any{"error": detail})
	return reply
}

// errNoUsableAccount names what keeps each account out, and the command that mends it.
func (t *turn) errNoUsableAccount() *ownError {
	const most = 5
	var cures []string
	snapshot, now := t.Pool.Snapshot(), t.now()
	for _, a := range snapshot.Accounts {
		if len(cures) == most || !slices.ContainsFunc(t.legs, func(l leg) bool { return l.Provider == a.Provider && cmp.Or(l.only, a.ID) == a.ID }) {
			continue
		}
		switch standing := snapshot.Standing(a, "", "", now); {
		case t.request.Key != nil && len(t.request.Key.Accounts) > 0 && !slices.Contains(t.request.Key.Accounts, a.ID):
		case standing.Status == routing.Paused:
			cures = append(cures, fmt.Sprintf("%s is paused; run `ocx account resume %[1]s`", a.ID))
		case standing.Out():
			cures = append(cures, a.ID+": "+standing.Reason)
		}
	}
	switch provider := t.legs[0].Provider; {
	case len(cures) > 0:
	case t.request.Key != nil && len(t.request.Key.Accounts) > 0:
		cures = append(cures, "None of this client key's accounts has it; add one to the key's `accounts`")
	case provider == config.OpenAI:
		cures = append(cures, "Add one with `ocx account login NAME`")
	default:
		cures = append(cures, "Add one with `ocx account add-key NAME --provider "+provider+"`")
	}
	return mustAct("no_usable_account", "ocx has no account that can serve this model. %s.", strings.Join(cures, ". "))
}
