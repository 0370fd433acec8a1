package main

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"syscall"
	"time"

	"nuruk/infra/history"
	"nuruk/services/monitor"
)

const (
	nodes, series     = 63, 751
	interval, scrapes = 3 * time.Second, 20
)

func timeMonitor(ctx context.Context, h *history.History) error {
	exporter := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		var page bytes.Buffer
		for i := range series {
			fmt.Fprintf(&page,
				"metric_%d{gpu=\"%d\",device=\"nvidia%[2]d\",model=\"NVIDIA B200\"} %d\n", i/8, i%8, time.Now().UnixNano()%1e9)
		}
		_, _ = w.Write(page.Bytes())
	}))
	defer exporter.Close()
	var targets []monitor.Target
	for i := range nodes {
		target, _ := monitor.Targets(fmt.Sprintf("gpu%02d=%s", i, exporter.URL))
		targets = append(targets, target...)
	}
	limited, cancel := context.WithTimeout(ctx, scrapes*interval-interval/2)
	defer cancel()
	(&monitor.Service{History: h, Log: slog.Default(), Interval: interval, Retention: time.Hour}).Serve(limited, targets)

	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		return err
	}
	fmt.Printf("The monitor and the exporters used %.1f s of CPU in %s, and %d MB. Of %d samples, the history has ",
		float64(usage.Utime.Nano()+usage.Stime.Nano())/1e9, scrapes*interval, usage.Maxrss/1000, nodes*series*scrapes)
	return h.Print(ctx, os.Stdout, "SELECT count() FROM metrics WHERE metric != 'up'", "TSV")
}
