package recipe

import (
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strconv"
	"strings"
)

// maxEndpoints catches a mistyped range before it uses up memory.
const maxEndpoints = 10_000

// numberRange is Slurm's notation. An IPv6 address has a colon, so it is not one.
var numberRange = regexp.MustCompile(`\[([0-9][0-9,-]*)\]`)

// Endpoints returns the base URLs that a pattern such as
// http://gpu[01-04,09]:3000[0-3]/v1 stands for.
func Endpoints(pattern string) ([]string, error) {
	endpoints, err := expand(strings.TrimRight(pattern, "/"))
	for _, endpoint := range endpoints {
		u, err := url.Parse(endpoint)
		if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
			return nil, errors.New("must be a URL such as http://gpu01:30000/v1, or a range such as http://gpu[01-15]:3000[0-3]/v1")
		} else if u.User != nil || u.RawQuery != "" {
			return nil, errors.New("must not hold credentials or a query; put the key in NURUK_LLM_API_KEY")
		}
	}
	return endpoints, err
}

func expand(pattern string) (all []string, err error) {
	at := numberRange.FindStringSubmatchIndex(pattern)
	if at == nil {
		return []string{pattern}, nil
	}
	tails, err := expand(pattern[at[1]:])
	if err != nil {
		return nil, err
	}
	for span := range strings.SplitSeq(pattern[at[2]:at[3]], ",") {
		from, to, isSpan := strings.Cut(span, "-")
		if !isSpan {
			to = from
		}
		first, firstErr := strconv.ParseUint(from, 10, 31)
		last, lastErr := strconv.ParseUint(to, 10, 31)
		if firstErr != nil || lastErr != nil || last < first {
			return nil, fmt.Errorf("%q is not a range such as 01-15", span)
		} else if len(all)+int(last-first+1)*len(tails) > maxEndpoints {
			return nil, fmt.Errorf("stands for more than %d endpoints", maxEndpoints)
		}
		for n := first; n <= last; n++ {
			for _, tail := range tails {
				all = append(all, fmt.Sprintf("%s%0*d%s", pattern[:at[0]], len(from), n, tail))
			}
		}
	}
	return all, nil
}
