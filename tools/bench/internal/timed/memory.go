package timed

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"time"
)

// watchMemory samples the resident bytes of the processes that have a variable in
// their environment. peaks ends that, and returns the most of nuruk run and of them all.
func watchMemory(variable string) (peaks func() (run, all int)) {
	stop, result := make(chan struct{}), make(chan [2]int)
	go func() {
		var run, all int
		for tick := time.Tick(200 * time.Millisecond); ; {
			select {
			case <-tick:
				own, sum := resident(variable)
				run, all = max(run, own), max(all, sum)
			case <-stop:
				result <- [2]int{run, all}
				return
			}
		}
	}()
	return func() (int, int) {
		close(stop)
		both := <-result
		return both[0], both[1]
	}
}

func resident(variable string) (run, all int) {
	processes, _ := filepath.Glob("/proc/[0-9]*")
	for _, process := range processes {
		read := func(name string) []byte {
			data, _ := os.ReadFile(filepath.Join(process, name)) // it may have ended
			return data
		}
		if !bytes.Contains(read("environ"), []byte(variable+"\x00")) {
			continue
		}
		var size, pages int
		_, _ = fmt.Sscan(string(read("statm")), &size, &pages)
		all += pages * os.Getpagesize()
		if bytes.Contains(read("cmdline"), []byte("\x00run\x00")) {
			run = pages * os.Getpagesize()
		}
	}
	return run, all
}
