// Package install tests the ways of getting the programs onto a machine and
// keeping them running there.
package install
