// Package scenario tests the whole proxy against the simulated backend, as its
// clients see it. A scenario about turns runs over HTTP and over WebSocket.
//
// Time stands still unless a scenario moves it. The logins are a, b, c and d, and
// with nothing else to go by a new thread is placed on the first.
package scenario
