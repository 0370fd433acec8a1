package monitor

import (
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"nuruk/pipeline/diagnose"
)

// A Sample is one value of one series on one node. It is a row of the history.
type Sample struct {
	Metric  string    `ch:"metric"`
	Node    string    `ch:"node"`
	Labels  string    `ch:"labels"`
	Time    time.Time `ch:"time"`
	Value   float64   `ch:"value"`
	Expires time.Time `ch:"expires"`
}

// A Source is a metric that the detector reads, folded over a node's GPUs, ports or mounts.
type Source int

// The sources.
const (
	Interrupts Source = iota
	Runnable
	PageOuts
	GetattrSeconds
	Getattrs
	GPUUtilisation
	Power
	Clock
	Temperature
	MemoryTemperature
	PCIeReplays
	PortErrors
	LinksDowned
	CorrectedRows
	UncorrectedRows
	RemapFailure
	Xid
	sources
)

type source struct {
	Source
	label string
	fold  func(a, b float64) float64
}

// xidCounts has a series for each recent code, so a later Xid hides no earlier one. dcgm-exporter has it off by default.
const xidCounts = "DCGM_EXP_XID_ERRORS_COUNT"

var xidLabel = regexp.MustCompile(`\bxid="(\d+)"`)

// xidOf returns the code that a sample of the source Xid tells of, or 0.
func xidOf(s Sample) (code int) {
	if s.Metric != xidCounts {
		return int(s.Value)
	}
	if match := xidLabel.FindStringSubmatch(s.Labels); match != nil {
		code, _ = strconv.Atoi(match[1])
	}
	return code
}

func sourceTable() map[string]source {
	sum := func(a, b float64) float64 { return a + b }
	const nfs, getattr, dcgm = "node_mountstats_nfs_operations_", `operation="GETATTR"`, "DCGM_FI_DEV_"
	return map[string]source{
		"node_intr_total":                            {Interrupts, "", sum},
		"node_procs_running":                         {Runnable, "", sum},
		"node_vmstat_pgpgout":                        {PageOuts, "", sum},
		nfs + "request_time_seconds_total":           {GetattrSeconds, getattr, sum},
		nfs + "requests_total":                       {Getattrs, getattr, sum},
		"node_infiniband_port_errors_received_total": {PortErrors, "", sum},
		"node_infiniband_link_downed_total":          {LinksDowned, "", sum},
		dcgm + "GPU_UTIL":                            {GPUUtilisation, "", math.Min},
		dcgm + "POWER_USAGE":                         {Power, "", math.Min},
		dcgm + "SM_CLOCK":                            {Clock, "", math.Min},
		dcgm + "GPU_TEMP":                            {Temperature, "", math.Max},
		dcgm + "MEMORY_TEMP":                         {MemoryTemperature, "", math.Max},
		dcgm + "PCIE_REPLAY_COUNTER":                 {PCIeReplays, "", sum},
		dcgm + "CORRECTABLE_REMAPPED_ROWS":           {CorrectedRows, "", sum},
		dcgm + "UNCORRECTABLE_REMAPPED_ROWS":         {UncorrectedRows, "", sum},
		dcgm + "ROW_REMAP_FAILURE":                   {RemapFailure, "", sum},
		dcgm + "XID_ERRORS":                          {Xid, "", sum}, // each GPU's last code, so a new fatal one raises the sum
		xidCounts:                                    {Xid, "", sum},
	}
}

// A Reading is a node's sources at one scrape. One that is missing has no time.
type Reading [sources]struct {
	Value float64
	Time  time.Time
}

// Read folds the samples of one scrape of the fleet.
func Read(samples []Sample) map[string]*Reading {
	table, readings := sourceTable(), map[string]*Reading{}
	for _, s := range samples {
		from, watched := table[s.Metric]
		if !watched || !strings.Contains(s.Labels, from.label) || math.IsNaN(s.Value) || math.IsInf(s.Value, 0) {
			continue
		}
		if readings[s.Node] == nil {
			readings[s.Node] = new(Reading)
		}
		if from.Source == Xid && !diagnose.FatalXid(xidOf(s)) {
			s.Value = 0
		}
		slot := &readings[s.Node][from.Source]
		if !slot.Time.IsZero() {
			s.Value = from.fold(slot.Value, s.Value)
		}
		slot.Value, slot.Time = s.Value, s.Time
	}
	for _, r := range readings {
		if r[Xid].Time.IsZero() { // the series may appear only with a GPU's first Xid
			r[Xid].Time = r[Temperature].Time
		}
	}
	return readings
}

// A Signal is something about a node that may go wrong.
type Signal struct {
	Name string
	// Signals of a family move together for harmless reasons, and count as one. One with no family is enough by itself.
	family string
	source Source
	kind   kind
	// A level is compared as log(value + offset), in the direction of bad,
	// and floor is the least that its noise is taken for.
	offset, bad, floor float64
}

type kind int

const (
	gauge   kind = iota
	rate         // per second
	latency      // per request, whose count is the next source
	rise         // of a count that should stand still
)

// Signals returns them in the order of [Detector.Deviations].
func Signals() []Signal {
	return []Signal{
		{"runnable processes low", "processes", Runnable, gauge, 1, -1, 0.1},
		{"interrupts low", "interrupts", Interrupts, rate, 100, -1, 0.06},
		{"page-outs high", "paging", PageOuts, rate, 100, 1, 0.3},
		{"NFS GETATTR slow", "nfs", GetattrSeconds, latency, 1e-4, 1, 0.2},
		{"GPU use low", "load", GPUUtilisation, gauge, 5, -1, 0.06},
		{"GPU power low", "load", Power, gauge, 10, -1, 0.05},
		{"GPU clock low", "load", Clock, gauge, 10, -1, 0.03},
		{"GPU hot", "heat", Temperature, gauge, 1, 1, 0.025},
		{"GPU memory hot", "heat", MemoryTemperature, gauge, 1, 1, 0.025},
		{"PCIe replays high", "links", PCIeReplays, rate, 0.1, 1, 0.4},
		{"InfiniBand errors high", "links", PortErrors, rate, 0.1, 1, 0.4},
		{Name: "remapped rows growing", source: CorrectedRows, kind: rise, floor: 3},
		{Name: "an uncorrectable row", source: UncorrectedRows, kind: rise, floor: 1},
		{Name: "a row remap failed", source: RemapFailure, kind: rise, floor: 1},
		{Name: "an InfiniBand link went down", source: LinksDowned, kind: rise, floor: 1},
		{Name: "a fatal Xid", source: Xid, kind: rise, floor: 1},
	}
}

// value is NaN if it cannot be told, as after a counter's reset.
func (s *Signal) value(before, now *Reading) float64 {
	change := func(source Source) float64 {
		if !now[source].Time.After(before[source].Time) || before[source].Time.IsZero() || now[source].Value < before[source].Value {
			return math.NaN()
		}
		return now[source].Value - before[source].Value
	}
	switch {
	case now[s.source].Time.IsZero():
	case s.kind == gauge:
		return now[s.source].Value
	case s.kind == rate:
		return change(s.source) / now[s.source].Time.Sub(before[s.source].Time).Seconds()
	case s.kind == rise:
		return change(s.source)
	case change(s.source+1) > 0:
		return change(s.source) / change(s.source+1)
	}
	return math.NaN()
}
