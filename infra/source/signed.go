package source

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"nuruk/infra/secret"
	"nuruk/schemas/artifact"
	"nuruk/schemas/run"
)

// signing matches the parameters with which S3, CloudFront, Google and Azure sign a URL.
var signing = regexp.MustCompile(
	`(?i)^(x-amz-.*|x-goog-.*|awsaccesskeyid|googleaccessid|signature|expires|policy|key-pair-id|token|sig|s[eprtv]|spr|sip|sk\w+)$`)

// digestMark begins what stands for a query in [run.File.URL].
const digestMark = "?nuruk-query="

// Unsigned returns a web address that can be stored. The parameters that sign it are left out.
// Any others may choose the file, or be secrets of another kind, so a hash stands for them.
func Unsigned(address string) string {
	base, query, _ := strings.Cut(address, "?")
	if strings.Contains(address, digestMark) {
		return address
	}
	others := slices.DeleteFunc(strings.Split(query, "&"), func(parameter string) bool {
		name, _, _ := strings.Cut(parameter, "=")
		return name == "" || signing.MatchString(name)
	})
	if len(others) == 0 {
		return base
	}
	return base + digestMark + path.Base(string(artifact.KeyOf("query", others)))
}

// Address returns a file's URL with its query, if this process has the key to that.
func Address(file run.File) (string, error) {
	if file.Query == "" {
		return file.URL, nil
	}
	query, err := secret.Unseal(file.Query)
	if err != nil {
		return "", fmt.Errorf("the signature of %s: %w", run.Redact(file.URL), err)
	}
	return run.Redact(file.URL) + "?" + query, nil
}
