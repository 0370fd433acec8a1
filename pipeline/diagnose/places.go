package diagnose

import (
	"regexp"
	"strconv"
	"strings"
)

const (
	host     = `([A-Za-z][\w-]*)(?:\.[\w.-]+)?`
	mostRank = 1 << 17
)

var (
	rankLabel = regexp.MustCompile(`(?i)\[rank ?(\d+)\]|^\s*(\d+): |\brank (\d+)\b`)
	nodeName  = regexp.MustCompile(strings.Join([]string{
		`(?:[Nn]ode failure on|failed on node) ` + host,
		`srun: error: ` + host + `: tasks? `,
		`(?:^|\s)` + host + `:\d+:\d+ \[\d+\] `, // NCCL
		`\d:\d\d\S* ` + host + ` kernel: `,      // syslog
		`[Rr]ank \d+, node ` + host,             // Megatron
		`device: \d+, node: ` + host,
		`node ` + host + ` has no usable GPU`,
		`^([A-Za-z][\w-]*\d[\w-]*): `, // pdsh, as in DeepSpeed
	}, "|"))
	tasksOn  = regexp.MustCompile(`srun: error: ` + host + `: tasks? ([\d,-]+):`)
	rankIsOn = regexp.MustCompile(`rank (\d+) is on ` + host)
	summary  = regexp.MustCompile(`\b(?:host +: ` + host + `|rank +: (\d+))`)
)

// firstGroup returns the group that matched, of a pattern with one in each alternative.
func firstGroup(pattern *regexp.Regexp, text string) string {
	if match := pattern.FindStringSubmatch(text); match != nil {
		return strings.Join(match[1:], "")
	}
	return ""
}

// device matches prefixes that look like the host names which pdsh adds to lines, but are not hosts.
var device = regexp.MustCompile(`^(nvidia-|mlx\d|eth\d|ib\d|python\d)`)

func nodeIn(text string) string {
	if node := firstGroup(nodeName, text); !device.MatchString(node) {
		return node
	}
	return ""
}

// rankIn returns -1 if the line names none.
func rankIn(text string) int {
	if rank, err := strconv.Atoi(firstGroup(rankLabel, text)); err == nil {
		return rank
	}
	return -1
}

func (r *Reader) place(rank int, node string) {
	if rank >= 0 && rank < mostRank && node != "" && r.nodes[rank] == "" {
		r.nodes[rank] = strings.Clone(node)
	}
}

// learn notes which node has which rank, which may be told long before or after the error.
func (r *Reader) learn(text string) {
	switch {
	case strings.Contains(text, " is on "):
		if match := rankIsOn.FindStringSubmatch(text); match != nil {
			r.place(rankIn(match[0]), match[2])
		}
	case strings.Contains(text, "srun: error: "):
		if match := tasksOn.FindStringSubmatch(text); match != nil {
			for span := range strings.SplitSeq(match[2], ",") {
				from, to, _ := strings.Cut(span, "-")
				first, _ := strconv.Atoi(from)
				last, _ := strconv.Atoi(to)
				for rank := first; rank <= min(max(first, last), mostRank); rank++ {
					r.place(rank, match[1])
				}
			}
		}
	case strings.Contains(text, "] NCCL INFO comm "): // once for each rank, unlike most of its lines
		r.place(rankIn(text), nodeIn(text))
	case strings.Contains(text, "     : "):
		if match := summary.FindStringSubmatch(text); match != nil && match[1] != "" {
			r.lastHost = match[1]
		} else if match != nil {
			rank, _ := strconv.Atoi(match[2])
			r.place(rank, r.lastHost)
		}
	}
}
