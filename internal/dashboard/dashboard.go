// Package dashboard serves the page that shows the pool.
package dashboard

import "github.com/valyala/fasthttp"

// Serve answers a request for one of the dashboard's files, and reports whether it was one.
func Serve(*fasthttp.RequestCtx) bool { return false }
