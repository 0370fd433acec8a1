package monitor

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"nuruk/schemas/hostlist"
)

// largestPage bounds what one exporter can make the monitor hold.
const largestPage = 32 << 20

// A Target is an exporter on a node.
type Target struct {
	Node string
	URL  *url.URL
}

// Targets reads [NODE=]URL, where the URL may have ranges. The node is by default the URL's host.
func Targets(pattern string) (targets []Target, err error) {
	node, address, named := strings.Cut(pattern, "=")
	if !named || strings.Contains(node, "/") {
		node, address = "", pattern
	}
	addresses, err := hostlist.Expand(address)
	for _, address := range addresses {
		u, err := url.Parse(address)
		if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
			return nil, errors.New("an exporter must be a URL such as http://gpu[01-63]:9100/metrics, or NODE=URL")
		}
		target := Target{node, u}
		if node == "" {
			target.Node = nodeName(u.Host)
		}
		targets = append(targets, target)
	}
	return targets, err
}

// nodeName drops the port and the domain, as Slurm's names do.
func nodeName(address string) string {
	host := (&url.URL{Host: address}).Hostname()
	if net.ParseIP(host) == nil {
		host, _, _ = strings.Cut(host, ".")
	}
	return host
}

func (t Target) scrape(ctx context.Context) ([]Sample, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, t.URL.String(), nil)
	if err != nil {
		return nil, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s: %s", t.URL.Redacted(), response.Status)
	}
	now, parser := time.Now(), expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(io.LimitReader(response.Body, largestPage))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", t.URL.Redacted(), err)
	}
	var samples []Sample
	for _, family := range families {
		vector, _ := expfmt.ExtractSamples(&expfmt.DecodeOptions{}, family) // it fails only for a type that text cannot have
		for _, s := range vector {
			samples = append(samples, Sample{
				Metric: string(s.Metric[model.MetricNameLabel]),
				Node:   t.Node,
				Labels: labels(s.Metric),
				Time:   now,
				Value:  float64(s.Value),
			})
		}
	}
	return samples, nil
}

// labels leaves out those that Prometheus adds, so that a series is the same however it came.
func labels(metric model.Metric) string {
	metric = metric.Clone()
	for _, name := range []model.LabelName{model.MetricNameLabel, model.InstanceLabel, model.JobLabel} {
		delete(metric, name)
	}
	if len(metric) == 0 {
		return ""
	}
	return model.LabelSet(metric).String()
}
