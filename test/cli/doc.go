// Package cli tests the built ocx and ocx-proxy as a user runs them, with the
// scripts under testdata, against the simulated backend.
package cli
