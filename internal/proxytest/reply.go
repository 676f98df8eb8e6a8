package proxytest

import (
	"fmt"
	"net/http"
)

// A Reply is all that a client got for one request.
type Reply struct {
	Status int
	Header http.Header
	Body   string
}

func (r *Reply) String() string { return fmt.Sprintf("%d %v\n%s", r.Status, r.Header, r.Body) }
