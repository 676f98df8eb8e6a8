package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"
)

// callTimeout outlasts the slowest route, which is an account's refresh.
const callTimeout = 45 * time.Second

// A client calls the admin routes of one home. It must be closed.
type client struct {
	running bool   // false if this process answers in the place of a proxy
	url     string // where the proxy listens, or would
	token   string
	via     *http.Transport
	close   func()
}

// A refusal is an error that an admin route answered with.
type refusal struct {
	status  int
	Code    string `json:"code"`
	Message string `json:"message"`
}

func (r *refusal) Error() string { return r.Message }

// get decodes the reply of a route into result, unless that is nil.
func (c *client) get(ctx context.Context, path string, result any) error {
	return c.call(ctx, http.MethodGet, path, result)
}

// post is get for a route that acts.
func (c *client) post(ctx context.Context, path string, result any) error {
	return c.call(ctx, http.MethodPost, path, result)
}

func (c *client) call(ctx context.Context, method, path string, result any) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	body, err := c.open(ctx, method, path)
	if err != nil {
		return err
	}
	defer body.Close()
	if result == nil {
		return nil
	}
	if err := json.NewDecoder(body).Decode(result); err != nil {
		return fmt.Errorf("the proxy's reply cannot be read; if it is of another version, restart it: %w", err)
	}
	return nil
}

// open returns the body of a successful reply.
func (c *client) open(ctx context.Context, method, path string) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(ctx, method, c.url+path, nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+c.token)
	response, err := c.via.RoundTrip(request) // so no redirect is followed
	if err != nil {
		return nil, fmt.Errorf("the proxy at %s does not answer: %w", c.url, err)
	}
	if response.StatusCode == http.StatusOK {
		return response.Body, nil
	}
	defer response.Body.Close()
	reply := struct{ Error refusal }{refusal{status: response.StatusCode, Message: c.url + " answered " + response.Status}}
	_ = json.NewDecoder(io.LimitReader(response.Body, 1<<20)).Decode(&reply) // else the status has to do
	return nil, &reply.Error
}

// route adds a query to a path, from pairs of a name and a value. Empty values are left out.
func route(path string, pairs ...string) string {
	query := url.Values{}
	for i := 0; i+1 < len(pairs); i += 2 {
		if pairs[i+1] != "" {
			query.Set(pairs[i], pairs[i+1])
		}
	}
	if len(query) == 0 {
		return path
	}
	return path + "?" + query.Encode()
}
