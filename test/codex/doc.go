// Package codex tests the built binaries with the real Codex CLI in front of them
// and the simulated backend behind.
package codex
