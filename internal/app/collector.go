package app

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

const (
	heapHeadroom   = 12 << 20
	leastGCPercent = 35
	smallestHeap   = 4 << 20 // the runtime scales this by the percentage too
)

// PaceCollector fits the garbage collector to a relay, for the whole process,
// unless GOGC is set. By default the heap doubles between collections. That is too
// often while it is small, and wastes memory once it holds the buffers of many streams.
func PaceCollector() {
	if os.Getenv("GOGC") != "" {
		return
	}
	sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(sample)
	live := max(sample[0].Value.Uint64(), smallestHeap)
	debug.SetGCPercent(max(int(100*heapHeadroom/live), leastGCPercent))
	// Nothing refers to this object, so its cleanup runs after the next collection.
	runtime.AddCleanup(new(*byte), func(struct{}) { PaceCollector() }, struct{}{})
}
