package main

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json"
)

// roundRobin is the usual script: a fixed number of workers, each sending its
// next document to the next server, and to the one after if that is full. It
// checks and saves nothing, and runs until ctx ends.
func roundRobin(ctx context.Context, fleet []*server, workers int, documents []string) {
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: workers}}
	defer client.CloseIdleConnections()
	var turn, next atomic.Int64
	var group sync.WaitGroup
	for range workers {
		group.Go(func() {
			for ctx.Err() == nil {
				text := documents[next.Add(1)%int64(len(documents))]
				body, _ := json.Marshal(map[string]any{"messages": []map[string]string{{}, {"content": text}}})
				for !post(ctx, client, fleet[turn.Add(1)%int64(len(fleet))].URL, body) && ctx.Err() == nil {
					time.Sleep(time.Millisecond)
				}
			}
		})
	}
	group.Wait()
}

func post(ctx context.Context, client *http.Client, url string, body []byte) bool {
	request, _ := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(body))
	response, err := client.Do(request)
	if err != nil {
		return false
	}
	defer response.Body.Close()
	_, err = io.Copy(io.Discard, response.Body)
	return err == nil && response.StatusCode == http.StatusOK
}
