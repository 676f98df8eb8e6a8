// Package cluster tests replicas end to end, against a real redis-server on loopback.
package cluster
