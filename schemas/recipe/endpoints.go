package recipe

import (
	"errors"
	"net/url"
	"strings"

	"nuruk/schemas/hostlist"
)

// Endpoints returns the base URLs that a pattern such as
// http://gpu[01-04,09]:3000[0-3]/v1 stands for.
func Endpoints(pattern string) ([]string, error) {
	endpoints, err := hostlist.Expand(strings.TrimRight(pattern, "/"))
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
